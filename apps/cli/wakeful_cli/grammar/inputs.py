"""Sending messages, and dealing with what becomes of them."""

import sys
from typing import Annotated

import typer

from wakeful_cli.grammar.options import InputId, InSession, Json, NoWait, Yes, connected

app = typer.Typer()


@app.command()
def send(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The message, or - to read stdin.")],
    session: InSession = "main",
    request_id: Annotated[str, typer.Option(help="Makes the command safe to repeat.")] = "",
    no_wait: NoWait = False,
    as_json: Json = False,
) -> int | None:
    """Send a message and print the reply. Exits 0 only if there is one."""
    from wakeful_cli import inputs
    from wakeful_cli.reporting import Report

    text = inputs.read_message() if text == "-" else text
    return connected(inputs.send, text, session, Report(as_json, no_wait), request_id)


@app.command()
def chat(session: InSession = "main", as_json: Json = False) -> int | None:
    """Hold a conversation. With piped input, each line is a message."""
    if as_json or not (sys.stdin.isatty() and sys.stdout.isatty()):
        from wakeful_cli.inputs import send_lines
        from wakeful_cli.reporting import Report

        return connected(send_lines, session, Report(as_json))
    from wakeful_cli.chat.conversation import converse

    return connected(converse, session)


@app.command("inputs")
def list_inputs(session: InSession = "main", as_json: Json = False) -> None:
    """List a session's inputs and what became of each."""
    from wakeful_cli import inputs

    connected(inputs.show_all, session, as_json)


@app.command("events")
def list_events(
    session: InSession = "main",
    after: Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Skip up to this event.")] = 0,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Wait for more.")] = False,
    as_json: Json = False,
) -> None:
    """Print a session's journal."""
    from wakeful_cli import events

    connected(events.follow if follow else events.show_all, session, after, as_json)


@app.command()
def retry(
    input_id: InputId, yes: Yes = False, no_wait: NoWait = False, as_json: Json = False
) -> int | None:
    """Try again at an input that failed or got no reply."""
    from wakeful_cli import inputs
    from wakeful_cli.reporting import Report

    return connected(inputs.retry, input_id, Report(as_json, no_wait), yes=yes)


@app.command("continue")
def continue_input(input_id: InputId, no_wait: NoWait = False, as_json: Json = False) -> int | None:
    """Give new budgets to an input that ran out."""
    from wakeful_cli import inputs
    from wakeful_cli.reporting import Report

    return connected(inputs.continue_input, input_id, Report(as_json, no_wait))


@app.command()
def cancel(input_id: InputId, as_json: Json = False) -> None:
    """End an input that is queued, running or held."""
    from wakeful_cli import inputs

    connected(inputs.cancel, input_id, as_json)

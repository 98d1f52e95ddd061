"""Sending messages, and dealing with what becomes of them."""

import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from wakeful_cli.grammar.options import InputId, InSession, Json, NoWait, Yes, connected

app = typer.Typer()

SaveTo = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Save the agent's files, replacing none.")
]


# No option is a number or has a space in its name.
_DASHED_MESSAGE = re.compile(r"-\d|-[^=\s]*\s")


class _Send(TyperCommand):
    """Tells how to get a message past the shell and the options."""

    allow_extra_args = True

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        dashed = "--" not in args and any(map(_DASHED_MESSAGE.match, args))
        try:
            extra = super().parse_args(ctx, args)
        except typer.TyperException:
            if dashed:
                ctx.fail("Put -- before a message that starts with a dash: send -- '-5 plus 3'.")
            raise
        if extra:
            ctx.fail("Put quotes around a message of several words: send 'what is this'.")
        return extra


@app.command(cls=_Send)
def send(
    text: Annotated[
        str | None, typer.Argument(metavar="TEXT", help="The message, or - to read stdin.")
    ] = None,
    paths: Annotated[
        list[Path] | None,
        typer.Option("--file", metavar="PATH", readable=False, help="Attach a file. Repeatable."),
    ] = None,
    trusted: Annotated[
        bool, typer.Option("--trusted", help="Vouch for the files, so that they do not taint.")
    ] = False,
    save_to: SaveTo = None,
    session: InSession = "main",
    request_id: Annotated[str, typer.Option(help="Makes it safe to repeat in this session.")] = "",
    no_wait: NoWait = False,
    as_json: Json = False,
) -> int | None:
    """Send a message and print the reply. Exits 0 only if there is one."""
    if text is None and not paths:
        raise typer.BadParameter("Give TEXT, --file or both.")
    if save_to and no_wait:
        raise typer.BadParameter("Give --save-to or --no-wait, not both.")
    from wakeful_cli import files, inputs
    from wakeful_cli.reporting import Report

    uploads = files.uploads(paths or [], trusted=trusted)
    if save_to:
        files.make_folder(save_to)  # A bad folder is told before the turn, not after it.
    text = inputs.read_message() if text == "-" else text or ""
    report = Report(as_json, no_wait, save_to)
    return connected(inputs.send, text, session, report, request_id, uploads)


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


@app.command()
def inbox(as_json: Json = False) -> None:
    """List the notices, and what is held, failed or without a reply, in all sessions."""
    from wakeful_cli import inputs

    connected(inputs.show_inbox, as_json)


@app.command()
def dismiss(
    numbers: Annotated[list[int], typer.Argument(metavar="NOTICE...", help="Their numbers.")],
    as_json: Json = False,
) -> None:
    """Take notices out of the inbox."""
    from wakeful_cli import notices

    connected(notices.dismiss, numbers, as_json=as_json)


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


@app.command("files")
def list_files(input_id: InputId, save_to: SaveTo = None, as_json: Json = False) -> None:
    """List or save the files that the agent sent in answer to an input."""
    from wakeful_cli import files

    connected(files.show_all, input_id, save_to, as_json)

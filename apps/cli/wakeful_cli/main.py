"""The `wakeful` command: its grammar. Each command imports its work only when it runs."""

import importlib.metadata
import io
import sys
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated, Concatenate, ParamSpec

import typer

from wakeful.errors import WakefulError
from wakeful_cli import services, terminal

if TYPE_CHECKING:
    from wakeful import Client

P = ParamSpec("P")

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
session_app = typer.Typer(help="List, stop, resume, reset or delete sessions.")
app.add_typer(session_app, name="session")

Json = Annotated[bool, typer.Option("--json", help="Print JSON, as the HTTP API does.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
NoWait = Annotated[bool, typer.Option("--no-wait", help="Do not wait for the outcome.")]
InSession = Annotated[str, typer.Option("--session", "-s", help="The conversation.")]
Session = Annotated[str, typer.Argument(metavar="SESSION")]
InputId = Annotated[str, typer.Argument(metavar="INPUT", help="Its id.")]


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        sys.exit(app(standalone_mode=False))
    except typer.TyperException as error:
        _fail(f"{error.format_message()} See --help.", error.exit_code)
    except (WakefulError, OSError) as error:
        _fail(str(error), 1)


def _fail(message: str, code: int) -> None:
    terminal.err(" ".join(message.splitlines()))
    sys.exit(code)


def _connected(
    work: Callable[Concatenate["Client", P], Awaitable[int | None]],
    *arguments: P.args,
    **options: P.kwargs,
) -> int | None:
    """Do `work` against the running installation. It may return an exit code."""
    import asyncio

    from wakeful import Client
    from wakeful.settings import Settings

    async def run() -> int | None:
        async with Client.local(Settings.load()) as client:
            return await work(client, *arguments, **options)

    return asyncio.run(run())


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """A self-hosted, always-on agent that never loses a message."""
    if version:
        terminal.out(f"wakeful {importlib.metadata.version('wakeful')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())


@app.command()
def up(
    split: Annotated[bool, typer.Option("--split", help="One process for each service.")] = False,
    as_json: Json = False,
) -> None:
    """Run Wakeful in the foreground, until Ctrl-C or SIGTERM."""
    from wakeful_cli import launcher

    launcher.up(split=split, as_json=as_json)


@app.command()
def serve(
    name: Annotated[str, typer.Argument(metavar="NAME", help=", ".join(services.NAMES))],
    as_json: Json = False,
) -> None:
    """Run one replica of one service."""
    if name not in services.NAMES:
        raise typer.BadParameter(f"{name!r} is not one of {', '.join(services.NAMES)}.")
    from wakeful_cli import launcher

    launcher.serve(name, as_json=as_json)


@app.command()
def status(as_json: Json = False) -> int | None:
    """Show the running services. Exits 1 on any fault."""
    from wakeful_cli.status import show

    return _connected(show, as_json)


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

    text = inputs.read_message() if text == "-" else text
    return _connected(inputs.send, text, session, request_id, wait=not no_wait, as_json=as_json)


@app.command()
def chat(session: InSession = "main", as_json: Json = False) -> int | None:
    """Hold a conversation. With piped input, each line is a message."""
    if as_json or not (sys.stdin.isatty() and sys.stdout.isatty()):
        from wakeful_cli.inputs import send_lines

        return _connected(send_lines, session, as_json)
    from wakeful_cli.chat.conversation import converse

    return _connected(converse, session)


@app.command("inputs")
def list_inputs(session: InSession = "main", as_json: Json = False) -> None:
    """List a session's inputs and what became of each."""
    from wakeful_cli import inputs

    _connected(inputs.show_all, session, as_json)


@app.command("events")
def list_events(
    session: InSession = "main",
    after: Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Skip up to this event.")] = 0,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Wait for more.")] = False,
    as_json: Json = False,
) -> None:
    """Print a session's journal."""
    from wakeful_cli import events

    _connected(events.follow if follow else events.show_all, session, after, as_json)


@app.command()
def retry(
    input_id: InputId, yes: Yes = False, no_wait: NoWait = False, as_json: Json = False
) -> int | None:
    """Try again at an input that failed or got no reply."""
    from wakeful_cli import inputs

    return _connected(inputs.retry, input_id, yes=yes, wait=not no_wait, as_json=as_json)


@app.command("continue")
def continue_input(input_id: InputId, no_wait: NoWait = False, as_json: Json = False) -> int | None:
    """Give new budgets to an input that ran out."""
    from wakeful_cli import inputs

    return _connected(inputs.continue_input, input_id, wait=not no_wait, as_json=as_json)


@app.command()
def cancel(input_id: InputId, as_json: Json = False) -> None:
    """End an input that is queued, running or held."""
    from wakeful_cli import inputs

    _connected(inputs.cancel, input_id, as_json)


@session_app.command("list")
def list_sessions(as_json: Json = False) -> None:
    """List the sessions, latest activity first."""
    from wakeful_cli import sessions

    _connected(sessions.show_all, as_json)


@session_app.command()
def stop(session: Session, yes: Yes = False, as_json: Json = False) -> None:
    """End the running turn and hold all inputs, until `session resume`."""
    from wakeful_cli import sessions

    _connected(sessions.stop, session, yes=yes, as_json=as_json)


@session_app.command()
def resume(session: Session, as_json: Json = False) -> None:
    """Run a stopped session again, and the inputs that it held."""
    from wakeful_cli import sessions

    _connected(sessions.resume, session, as_json=as_json)


@session_app.command()
def reset(session: Session, yes: Yes = False, as_json: Json = False) -> None:
    """Give the model a fresh context. History and workspace stay."""
    from wakeful_cli import sessions

    _connected(sessions.reset, session, yes=yes, as_json=as_json)


@session_app.command()
def delete(session: Session, yes: Yes = False, as_json: Json = False) -> None:
    """Delete a session's history and workspace, for good."""
    from wakeful_cli import sessions

    _connected(sessions.delete, session, yes=yes, as_json=as_json)

"""Sending messages, and dealing with what becomes of them."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from wakeful_cli.grammar.kinds import Command, Group
from wakeful_cli.grammar.options import (
    PATH,
    Whole,
    connected,
    input_argument,
    no_wait_option,
    session_option,
    yes_option,
)

top = Group()

_save_to = click.option(
    "--save-to", type=PATH, metavar="DIR", help="Save the agent's files here, replacing none."
)
# No option is a number or has a space in its name.
_DASHED_MESSAGE = re.compile(r"-\d|-[^=\s]*\s")


class _Send(Command):
    """Tells how to get a message past the shell and the options."""

    allow_extra_args = True

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        dashed = "--" not in args and any(map(_DASHED_MESSAGE.match, args))
        try:
            extra = super().parse_args(ctx, args)
        except click.UsageError:
            if dashed:
                ctx.fail("Put -- before a message that starts with a dash: send -- '-5 plus 3'.")
            raise
        if extra:
            ctx.fail("Put quotes around a message of several words: send 'what is this'.")
        return extra


@top.command(cls=_Send)
@click.argument("text", required=False, help="The message, or - to read it from stdin.")
@session_option
@click.option("--file", "paths", type=PATH, multiple=True, help="Attach a file. Repeatable.")
@click.option("--trusted", is_flag=True, help="Vouch for the files, so that they do not taint.")
@_save_to
@click.option(
    "--request-id", metavar="ID", default="", help="A session takes a message with this id once."
)
@no_wait_option
def send(
    text: str | None,
    session: str,
    paths: Sequence[Path],
    trusted: bool,
    save_to: Path | None,
    request_id: str,
    no_wait: bool,
    as_json: bool,
) -> int | None:
    """Send a message and print the reply. Exits 0 only if there is one."""
    if text is None and not paths:
        raise click.UsageError("Give TEXT, --file or both.")
    if save_to and no_wait:
        raise click.UsageError("Give --save-to or --no-wait, not both.")
    from wakeful_cli import files, inputs
    from wakeful_cli.reporting import Report

    uploads = files.uploads(paths, trusted=trusted)
    if save_to:
        files.make_folder(save_to)  # A bad folder is told before the turn, not after it.
    text = inputs.read_message() if text == "-" else text or ""
    report = Report(as_json, no_wait, save_to)
    return connected(inputs.send, text, session, report, request_id, uploads)


@top.command()
@session_option
def chat(session: str, as_json: bool) -> int | None:
    """Hold a conversation. With piped input, each line is a message."""
    if as_json or not (sys.stdin.isatty() and sys.stdout.isatty()):
        from wakeful_cli.inputs import send_lines
        from wakeful_cli.reporting import Report

        return connected(send_lines, session, Report(as_json))
    from wakeful_cli.chat.conversation import converse

    return connected(converse, session)


@top.command("inputs")
@session_option
def list_inputs(session: str, as_json: bool) -> None:
    """List a session's inputs and what became of each."""
    from wakeful_cli import inputs

    connected(inputs.show_all, session, as_json)


@top.command()
def inbox(as_json: bool) -> None:
    """List what needs you, in all sessions.

    That is the notices, and each input that is held, has failed or got no reply.
    """
    from wakeful_cli import inputs

    connected(inputs.show_inbox, as_json)


@top.command()
@click.argument(
    "numbers",
    type=Whole(0, 2**63 - 1),
    nargs=-1,
    required=True,
    metavar="NOTICE...",
    help="Their numbers, as `inbox` shows them.",
)
def dismiss(numbers: Sequence[int], as_json: bool) -> None:
    """Take notices out of the inbox."""
    from wakeful_cli import notices

    connected(notices.dismiss, numbers, as_json=as_json)


@top.command("events")
@session_option
@click.option("--after", type=Whole(0), metavar="SEQ", default=0, help="Start after this event.")
@click.option("--follow", "-f", is_flag=True, help="Keep printing events as they come.")
def list_events(session: str, after: int, follow: bool, as_json: bool) -> None:
    """Print a session's journal."""
    from wakeful_cli import events

    connected(events.follow if follow else events.show_all, session, after, as_json)


@top.command()
@input_argument
@yes_option
@no_wait_option
def retry(input_id: str, yes: bool, no_wait: bool, as_json: bool) -> int | None:
    """Try again at an input that failed or got no reply. Asks first if code had run for it."""
    from wakeful_cli import inputs
    from wakeful_cli.reporting import Report

    return connected(inputs.retry, input_id, Report(as_json, no_wait), yes=yes)


@top.command("continue")
@input_argument
@no_wait_option
def continue_input(input_id: str, no_wait: bool, as_json: bool) -> int | None:
    """Give more steps, time and money to an input that ran out."""
    from wakeful_cli import inputs
    from wakeful_cli.reporting import Report

    return connected(inputs.continue_input, input_id, Report(as_json, no_wait))


@top.command()
@input_argument
def cancel(input_id: str, as_json: bool) -> None:
    """End an input that is queued, running or held."""
    from wakeful_cli import inputs

    connected(inputs.cancel, input_id, as_json)


@top.command("files")
@input_argument
@_save_to
def list_files(input_id: str, save_to: Path | None, as_json: bool) -> None:
    """List or save the files that the agent sent with a reply."""
    from wakeful_cli import files

    connected(files.show_all, input_id, save_to, as_json)

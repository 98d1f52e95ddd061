"""`wakeful memory`."""

from pathlib import Path

import click

from wakeful_cli.grammar.kinds import Group
from wakeful_cli.grammar.options import PATH, Whole, connected, session_option, yes_option

group = Group("memory", help="Search, import and correct what the agent can look up.")
top = Group(commands=[group])

_within = click.option(
    "--session", "-s", metavar="NAME", default="", help="Look only here, not in every session."
)
_entry = click.argument("entry", metavar="ID", help="As `search` and `list` show it.")


@group.command()
@click.argument("query")
@_within
@click.option(
    "--limit", "-n", type=Whole(1, 100), default=10, help="The most hits to show, 10 by default."
)
def search(query: str, session: str, limit: int, as_json: bool) -> None:
    """Search past conversation, notes and imported records. The best comes first."""
    from wakeful_cli.memory import entries

    connected(entries.search, query, session, limit, as_json)


@group.command("import")
@click.argument("file", type=PATH, help="JSON Lines with `id`, `speaker`, `text` and `time`.")
@session_option
@click.option("--trusted", is_flag=True, help="Vouch for it: every private session can find it.")
def import_(file: Path, session: str, trusted: bool, as_json: bool) -> None:
    """Add the records in a file. It is safe to repeat."""
    from wakeful_cli.memory import importing

    connected(importing.import_file, file, session, trusted=trusted, as_json=as_json)


@group.command("list")
@_within
@click.option("--untrusted", is_flag=True, help="Only those that you have yet to confirm.")
def list_(session: str, untrusted: bool, as_json: bool) -> None:
    """List the notes, latest first."""
    from wakeful_cli.memory import entries

    connected(entries.list_notes, session, untrusted, as_json)


@group.command()
@_entry
@_within
def show(entry: str, session: str, as_json: bool) -> None:
    """Print the whole of an entry."""
    from wakeful_cli.memory import entries

    connected(entries.show, entry, session, as_json)


@group.command()
@click.argument("text")
@session_option
def add(text: str, session: str, as_json: bool) -> None:
    """Write a note. Its own session and every private one can find it."""
    from wakeful_cli.memory import entries

    connected(entries.add, text, session, as_json)


@group.command()
@_entry
@click.argument("text", help="The new text.")
def edit(entry: str, text: str, as_json: bool) -> None:
    """Replace a note's text."""
    from wakeful_cli.memory import entries

    connected(entries.edit, entry, text, as_json)


@group.command()
@_entry
@_within
@yes_option
def confirm(entry: str, session: str, yes: bool, as_json: bool) -> None:
    """Vouch for an untrusted entry. Every private session can then find it."""
    from wakeful_cli.memory import entries

    connected(entries.confirm, entry, session, yes=yes, as_json=as_json)


@group.command()
@_entry
@_within
@yes_option
def forget(entry: str, session: str, yes: bool, as_json: bool) -> None:
    """Delete a note or record, or hide a message from searches."""
    from wakeful_cli.memory import entries

    connected(entries.forget, entry, session, yes=yes, as_json=as_json)

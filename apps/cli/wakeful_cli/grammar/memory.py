"""`wakeful memory`."""

from pathlib import Path
from typing import Annotated

import typer

from wakeful.limits import DEFAULT_SESSION
from wakeful_cli.grammar.options import InSession, Json, Yes, connected

app = typer.Typer(name="memory", help="Search, import and correct what the agent can look up.")

Within = Annotated[
    str, typer.Option("--session", "-s", help="Only this session's. By default, every session's.")
]
EntryId = Annotated[str, typer.Argument(metavar="ID", help="As `search` and `list` show it.")]
Text = Annotated[str, typer.Argument(metavar="TEXT")]


@app.command()
def search(
    query: Annotated[str, typer.Argument(metavar="QUERY")],
    session: Within = "",
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=100, metavar="N")] = 10,
    as_json: Json = False,
) -> None:
    """Search past conversation, notes and imported records. The best comes first."""
    from wakeful_cli.memory import entries

    connected(entries.search, query, session, limit, as_json)


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    session: InSession = DEFAULT_SESSION,
    trusted: Annotated[
        bool, typer.Option("--trusted", help="Vouch for it: every private session can find it.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Add JSON Lines with `id`, `speaker`, `text` and `time`. It is safe to repeat."""
    from wakeful_cli.memory import importing

    connected(importing.import_file, file, session, trusted=trusted, as_json=as_json)


@app.command("list")
def list_(
    session: Within = "",
    untrusted: Annotated[
        bool, typer.Option("--untrusted", help="Only those that you have yet to confirm.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List the notes, latest first."""
    from wakeful_cli.memory import entries

    connected(entries.list_notes, session, untrusted, as_json)


@app.command()
def show(entry: EntryId, session: Within = "", as_json: Json = False) -> None:
    """Print the whole of an entry."""
    from wakeful_cli.memory import entries

    connected(entries.show, entry, session, as_json)


@app.command()
def add(text: Text, session: InSession = DEFAULT_SESSION, as_json: Json = False) -> None:
    """Write a note, which that session and every private one can find."""
    from wakeful_cli.memory import entries

    connected(entries.add, text, session, as_json)


@app.command()
def edit(entry: EntryId, text: Text, as_json: Json = False) -> None:
    """Replace a note's text."""
    from wakeful_cli.memory import entries

    connected(entries.edit, entry, text, as_json)


@app.command()
def confirm(entry: EntryId, session: Within = "", yes: Yes = False, as_json: Json = False) -> None:
    """Vouch for an untrusted entry, so that every private session can find it."""
    from wakeful_cli.memory import entries

    connected(entries.confirm, entry, session, yes=yes, as_json=as_json)


@app.command()
def forget(entry: EntryId, session: Within = "", yes: Yes = False, as_json: Json = False) -> None:
    """Delete a note or an imported record, or stop a message from being found."""
    from wakeful_cli.memory import entries

    connected(entries.forget, entry, session, yes=yes, as_json=as_json)

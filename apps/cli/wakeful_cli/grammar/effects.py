"""Deciding on held calls."""

from typing import Annotated

import typer

from wakeful_cli.grammar.options import InputId, Json, NoWait, Yes, connected

app = typer.Typer()

Note = Annotated[str, typer.Option(metavar="TEXT", help="For the model.")]
# Scripts pass --yes to every decision, though only `approve` asks first.
NeedlessYes = Annotated[bool, typer.Option("--yes", "-y", hidden=True)]


@app.command()
def approve(
    input_id: InputId,
    list_host: Annotated[
        bool, typer.Option("--list-host", help="Also let any session send to its host.")
    ] = False,
    grant: Annotated[
        bool, typer.Option("--grant", help="Also let clean, private sessions use its tool.")
    ] = False,
    yes: Yes = False,
    no_wait: NoWait = False,
    as_json: Json = False,
) -> int | None:
    """Show the call that an input is held for, and make it once."""
    from wakeful_cli import decisions
    from wakeful_cli.reporting import Report

    report = Report(as_json, no_wait)
    return connected(decisions.approve, input_id, report, list_host=list_host, grant=grant, yes=yes)


@app.command()
def deny(
    input_id: InputId,
    note: Note = "",
    _yes: NeedlessYes = False,
    no_wait: NoWait = False,
    as_json: Json = False,
) -> int | None:
    """Refuse a held call. The model is told, and goes on."""
    from wakeful_cli import decisions
    from wakeful_cli.reporting import Report

    return connected(decisions.deny, input_id, note, Report(as_json, no_wait))


@app.command()
def resolve(
    input_id: InputId,
    happened: Annotated[bool, typer.Option("--happened", help="It took effect.")] = False,
    did_not: Annotated[bool, typer.Option("--did-not-happen", help="It had no effect.")] = False,
    note: Note = "",
    _yes: NeedlessYes = False,
    no_wait: NoWait = False,
    as_json: Json = False,
) -> int | None:
    """Say what became of a call whose outcome is unknown."""
    if happened and did_not:
        raise typer.BadParameter("Give --happened or --did-not-happen, not both.")
    from wakeful_cli import decisions
    from wakeful_cli.reporting import Report

    answer = happened if happened or did_not else None
    return connected(decisions.resolve, input_id, answer, note, Report(as_json, no_wait))

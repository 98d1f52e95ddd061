"""`wakeful cases`."""

from typing import Annotated

import typer

from wakeful_cli.grammar.options import Json, connected

app = typer.Typer(name="cases")

CaseId = Annotated[int, typer.Argument(metavar="CASE", min=1, max=2**31 - 1, help="Its number.")]


@app.callback(invoke_without_command=True)
def cases(context: typer.Context, as_json: Json = False) -> None:
    """See what keeps failing, and what was done about it."""
    if context.invoked_subcommand is None:
        list_(as_json)


@app.command("list")
def list_(as_json: Json = False) -> None:
    """List the cases, newest first."""
    from wakeful_cli import cases

    connected(cases.list_all, as_json=as_json)


@app.command()
def show(case_id: CaseId, as_json: Json = False) -> None:
    """Show a case's failures and repairs, with each repair's proof and diff."""
    from wakeful_cli import cases

    connected(cases.show, case_id, as_json=as_json)


@app.command()
def answer(case_id: CaseId, as_json: Json = False) -> None:
    """Have the agent answer the messages that it wrongly ignored before the repair."""
    from wakeful_cli import cases

    connected(cases.answer, case_id, as_json=as_json)

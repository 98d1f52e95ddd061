"""`wakeful demo`."""

from typing import Annotated

import typer

from wakeful_cli.grammar.options import Json

app = typer.Typer()


@app.command()
def demo(
    keep_open: Annotated[
        bool, typer.Option("--open", help="Then open the console, and run until Ctrl-C.")
    ] = False,
    as_json: Json = False,
) -> int:
    """Watch the agent repair itself, with a scripted model. It needs no key and no network."""
    from wakeful_cli.demo.running import run

    return run(keep_open=keep_open, as_json=as_json)

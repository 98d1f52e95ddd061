"""`wakeful service`."""

import typer

from wakeful_cli.grammar.options import Json

app = typer.Typer(name="service", help="Keep Wakeful running through systemd or launchd.")


@app.command()
def install(as_json: Json = False) -> None:
    """Start Wakeful now, at boot or login, and whenever it ends."""
    from wakeful_cli.service import installing

    installing.install(as_json)


@app.command()
def uninstall(as_json: Json = False) -> None:
    """Stop the service and remove it. The home stays."""
    from wakeful_cli.service import installing

    installing.uninstall(as_json)

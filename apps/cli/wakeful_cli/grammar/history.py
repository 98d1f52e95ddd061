"""Exporting, replaying and forking a session's past."""

import typer

app = typer.Typer()

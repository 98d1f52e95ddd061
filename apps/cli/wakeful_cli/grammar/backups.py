"""Backing up and restoring."""

import typer

app = typer.Typer()

"""Finding an input's trace."""

import typer

from wakeful_cli.grammar.options import InputId, Json, connected

app = typer.Typer()


@app.command()
def trace(input_id: InputId, as_json: Json = False) -> int | None:
    """Print the link to an input's OpenTelemetry trace."""
    from wakeful_cli import tracing

    return connected(tracing.show_link, input_id, as_json)

"""`wakeful trial`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from wakeful.errors import RefusedError

group = typer.Typer(name="trial", help="Find out whether a change, a model or a repair helps.")
app = typer.Typer()
app.add_typer(group)

_EXTRA = ("jinja2", "matplotlib", "scipy", "sklearn")
_ROUTES = "A preset, MODEL@PRESET, MODEL@URL, or `installed` for your own."

Trial = Annotated[Path, typer.Argument(metavar="FILE", help="The trial's YAML file.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
RecordIn = Annotated[
    Path | None,
    typer.Option(
        "--record",
        metavar="DIR",
        file_okay=False,
        help="Where the record is. By default, beside FILE.",
    ),
]
Deviation = Annotated[
    str, typer.Option(metavar="REASON", help="Why the plan has changed since its first run.")
]


def _require_extra() -> None:
    if not all(map(find_spec, _EXTRA)):
        raise RefusedError("Trials need an extra. Install it with: pip install 'wakeful[trials]'")


@group.command()
def register(
    file: Trial, deviation: Deviation = "", record: RecordIn = None, as_json: Json = False
) -> None:
    """Freeze the plan, its files and Wakeful's version, and print the SHA-256."""
    _require_extra()
    from wakeful_cli import trials

    trials.register(file, record, deviation, as_json=as_json)


@group.command()
def run(
    file: Trial,
    route: Annotated[
        str, typer.Option("--route", metavar="ROUTE", help=f"In place of the plan's. {_ROUTES}")
    ] = "",
    jobs: Annotated[int, typer.Option("--jobs", "-j", min=1, max=64, help="Rooms at once.")] = 3,
    deviation: Deviation = "",
    record: RecordIn = None,
    as_json: Json = False,
) -> int:
    """Make the runs that are still owed, each in a clean room. Exits 0 once none is."""
    _require_extra()
    from wakeful_cli import trials

    return trials.run(file, record, route, jobs, deviation, as_json=as_json)


@group.command()
def report(
    file: Trial,
    route: Annotated[
        str | None,
        typer.Option("--route", metavar="ROUTE", help="By default, the one that ran last."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="DIR", help="For the files. By default, the record."),
    ] = None,
    record: RecordIn = None,
    as_json: Json = False,
) -> int:
    """Write the report as Markdown, JSON and HTML. Exits 3 if the plan's `require` is not met."""
    _require_extra()
    from wakeful_cli import trials

    return trials.report(file, record, route, out, as_json=as_json)


@group.command()
def calibrate(
    file: Annotated[
        Path | None,
        typer.Argument(metavar="FILE", help="Labelled runs. By default, a model-labelled set."),
    ] = None,
    route: Annotated[
        str,
        typer.Option(
            "--route", metavar="ROUTE", help=f"The judge, unless FILE holds its verdicts. {_ROUTES}"
        ),
    ] = "",
    as_json: Json = False,
) -> int:
    """Measure a model judge against labelled runs, and say whether it may gate."""
    _require_extra()
    from wakeful_cli import trials

    return trials.calibrate(file, route, as_json=as_json)

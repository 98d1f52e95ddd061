"""`wakeful trial`."""

from importlib.util import find_spec
from pathlib import Path

import click

from wakeful.errors import RefusedError
from wakeful_cli.grammar.kinds import Group
from wakeful_cli.grammar.options import PATH, Whole

group = Group("trial", help="Find out whether a change, a model or a repair helps.")
top = Group(commands=[group])

_EXTRA = ("matplotlib", "scipy", "sklearn")
_ROUTES = "A preset, MODEL@PRESET, MODEL@URL, or `installed` for your own."

_trial = click.argument("file", type=PATH, help="The trial's YAML file.")
_record = click.option(
    "--record",
    type=click.Path(path_type=Path, file_okay=False),
    metavar="DIR",
    help="Where the record is kept, beside FILE by default.",
)
_deviation = click.option(
    "--deviation", metavar="WHY", default="", help="Why the plan has changed since its first run."
)


def _require_extra() -> None:
    if not all(map(find_spec, _EXTRA)):
        raise RefusedError("Trials need an extra. Install it with: pip install 'wakeful[trials]'")


@group.command()
@_trial
@_deviation
@_record
def register(file: Path, deviation: str, record: Path | None, as_json: bool) -> None:
    """Freeze the plan, its files and Wakeful's version. Prints their SHA-256."""
    _require_extra()
    from wakeful_cli import trials

    trials.register(file, record, deviation, as_json=as_json)


@group.command()
@_trial
@click.option("--route", metavar="ROUTE", default="", help=f"In place of the plan's. {_ROUTES}")
@click.option("--jobs", "-j", type=Whole(1, 64), default=3, help="Runs at once, 3 by default.")
@_deviation
@_record
def run(
    file: Path, route: str, jobs: int, deviation: str, record: Path | None, as_json: bool
) -> int:
    """Make the runs that are still owed, each in a clean room. Exits 0 once none is."""
    _require_extra()
    from wakeful_cli import trials

    return trials.run(file, record, route, jobs, deviation, as_json=as_json)


@group.command()
@_trial
@click.option("--route", metavar="ROUTE", help="Report on this route, not the latest to run.")
@click.option("--out", "-o", type=PATH, metavar="DIR", help="Write here, not in the record.")
@_record
def report(
    file: Path, route: str | None, out: Path | None, record: Path | None, as_json: bool
) -> int:
    """Write the report as Markdown, JSON and HTML. Exits 3 if the plan's `require` is not met."""
    _require_extra()
    from wakeful_cli import trials

    return trials.report(file, record, route, out, as_json=as_json)


@group.command()
@click.argument(
    "file", type=PATH, required=False, help="Labelled runs. By default, a model-labelled set."
)
@click.option(
    "--route",
    metavar="ROUTE",
    default="",
    help=f"The judge, unless FILE holds its verdicts. {_ROUTES}",
)
def calibrate(file: Path | None, route: str, as_json: bool) -> int:
    """Measure a model judge against labelled runs. Says whether it may gate."""
    _require_extra()
    from wakeful_cli import trials

    return trials.calibrate(file, route, as_json=as_json)

"""The texts for the model and the operator, from the templates in `texts/`."""

from functools import cache
from typing import TYPE_CHECKING

from wakeful.text import first_line, visible

if TYPE_CHECKING:
    from jinja2 import Environment

_LONGEST_ACCOUNT = 500


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values).strip()


def one_line(account: str) -> str:
    """The agent's or the operator's words on a repair, as they are stored and shown."""
    return visible(first_line(account, _LONGEST_ACCOUNT))


@cache
def _environment() -> "Environment":
    # Most installations go for days with no repair, and should not pay for the import.
    from jinja2 import Environment, PackageLoader, StrictUndefined

    loader = PackageLoader("wakeful_maintenance", "texts")
    return Environment(
        loader=loader, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )

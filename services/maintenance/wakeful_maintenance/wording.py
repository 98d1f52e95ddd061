"""The texts for the model and the operator, from the templates in `texts/`."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jinja2 import Environment


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values).strip()


@cache
def _environment() -> "Environment":
    # Most installations go for days with no repair, and should not pay for the import.
    from jinja2 import Environment, PackageLoader, StrictUndefined

    loader = PackageLoader("wakeful_maintenance", "texts")
    return Environment(
        loader=loader, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )

"""Holds a trial to its cost ceiling."""

from collections.abc import Iterator
from pathlib import Path

from wakeful.errors import InvalidError
from wakeful_trials.entries import Cost
from wakeful_trials.plan import Ceiling, Plan
from wakeful_trials.routes import PRICES, Route, is_script, route_named


def ceiling_fault(ceiling: Ceiling, spent: Cost) -> str:
    if ceiling.tokens and spent.tokens >= ceiling.tokens:
        return f"The ceiling of {ceiling.tokens:,} tokens was reached."
    if ceiling.usd and spent.usd >= ceiling.usd:
        return f"The ceiling of ${ceiling.usd:g} was reached."
    # Such as a fallback's, which `require_prices` does not see.
    if spent.unpriced_tokens and not ceiling.tokens:
        return "A model has no known price, so the ceiling needs tokens as well as usd."
    return ""


def require_prices(plan: Plan, folder: Path, route: str = "") -> None:
    """Dollars alone put no limit on a model that has no price."""
    if plan.ceiling.tokens:
        return
    for each in _paid_routes(plan, folder, route):
        if not each.has_price:
            raise InvalidError(
                f"{each.label} has no known price, so a ceiling in usd could not stop it. "
                f"Add tokens to the ceiling, or the model's price to the setting {PRICES}."
            )


def _paid_routes(plan: Plan, folder: Path, route: str) -> Iterator[Route]:
    for arm in plan.arms.values():
        if found := _paid(arm.model or route or plan.model, folder):
            for task in plan.tasks.values():
                yield found.priced_by(plan.settings, arm.settings, task.settings)
    if plan.judge and (found := _paid(plan.judge.model, folder)):
        yield found.priced_by(plan.settings)


def _paid(name: str | None, folder: Path) -> Route | None:
    if not name or is_script(name):
        return None
    try:
        return route_named(name, folder)
    except InvalidError:
        return None  # Registering needs no key. `run` refuses a route that lacks one.

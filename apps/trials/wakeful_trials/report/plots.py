"""A group's figures as small bar charts, one for each measure."""

import base64
import io
from collections.abc import Callable

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from wakeful_trials.report.analysis import ArmFigures, Group

_BAR = "#4a72b0"
_MEASURES: dict[str, Callable[[ArmFigures], float]] = {
    "Steps per run": lambda arm: arm.cost.steps,
    "Tokens per run": lambda arm: arm.cost.tokens,
    "US dollars per run": lambda arm: arm.cost.usd,
    "Compactions per run": lambda arm: arm.compactions,
    "Lost facts per run": lambda arm: arm.lost_facts,
}


def plots_of(group: Group) -> str:
    """As HTML. A measure that is zero in every arm gets no chart."""
    arms = group.arms.values()
    rates = [100 * arm.success.passed / (arm.success.of or 1) for arm in arms]
    bounds = [(100 * arm.success.low, 100 * arm.success.high) for arm in arms]
    charts = [_chart("Success in %, with 95% intervals", group, rates, bounds)]
    estimated = any(arm.cost.estimated_tokens for arm in arms)
    for title, total in _MEASURES.items():
        if any(map(total, arms)):
            remark = ", with estimates" if estimated and title.startswith(("Tok", "US")) else ""
            means = [total(arm) / (arm.success.of or 1) for arm in arms]
            charts.append(_chart(title + remark, group, means, []))
    return f'<div class="plots">{"".join(charts)}</div>'


def _chart(title: str, group: Group, values: list[float], bounds: list[tuple[float, float]]) -> str:
    figure = Figure(figsize=(4.4, 0.8 + 0.36 * len(values)), layout="constrained")
    axes = figure.subplots()
    axes.barh(list(group.arms), values, height=0.6, color=_BAR)
    for row, (low, high) in enumerate(bounds):
        axes.plot([low, high], [row, row], color="black", marker="|", linewidth=1, clip_on=False)
    axes.set_xlim(0, 100 if bounds else None)
    axes.invert_yaxis()
    axes.set_title(title, loc="left", fontsize=11)
    axes.xaxis.set_major_locator(MaxNLocator(5))
    axes.spines[["top", "right"]].set_visible(False)
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None})
    source = base64.b64encode(image.getvalue()).decode()
    return f'<img alt="{title}" src="data:image/svg+xml;base64,{source}">'

"""The throughput benchmark's figures, as the picture in the docs."""

import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

_OURS, _THEIRS = "#2f6fde", "#a9b0ba"


def draw(path: Path, panels: Mapping[str, Mapping[str, Sequence[float]]]) -> None:
    """Each panel has each system's rounds. A bar is their median, and a dot is one of them."""
    figure = Figure(figsize=(10, 2.7), layout="constrained")
    for axes, (title, systems) in zip(
        figure.subplots(1, len(panels), sharey=True), panels.items(), strict=True
    ):
        for row, (name, rounds) in enumerate(systems.items()):
            middle = statistics.median(rounds)
            axes.barh(name, middle, color=_OURS if name.startswith("Wakeful") else _THEIRS)
            axes.plot(rounds, [row] * len(rounds), "k.", markersize=3)
            label = f"{middle:,.0f}" if middle >= 100 else f"{middle:.1f}"
            axes.annotate(label, (max(rounds), row), (6, -3), textcoords="offset points")
        axes.set_title(title, loc="left", fontsize=10)
        axes.set_xticks([])
        axes.set_xmargin(0.22)
        axes.tick_params(length=0)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    axes.invert_yaxis()
    figure.savefig(path, dpi=130)

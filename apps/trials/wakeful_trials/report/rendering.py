"""The Markdown report, and the HTML page that is made from it."""

import re
from datetime import datetime
from pathlib import Path

import jinja2
from markdown_it import MarkdownIt

from wakeful.text import visible
from wakeful_trials.report.analysis import Analysis
from wakeful_trials.report.plots import plots_of
from wakeful_trials.report.statistics import Rate

# A link or an address needs one of these too, so no text from a run becomes markup.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~#]|(?<!\w)_|_(?!\w)|:(?=//)")
_PLOTS = re.compile(r"^<!-- plots: (\w+) -->\n", re.MULTILINE)


def _text(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M} UTC"
    if isinstance(value, Rate):
        return f"{value.passed} of {value.of}"
    return _MARKUP.sub(r"\\\g<0>", visible(" ".join(str(value).split())))


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=jinja2.select_autoescape(["html"]),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def _marked_for_plots(analysis: Analysis) -> str:
    template = _TEMPLATES.overlay(finalize=_text).get_template("report.md")
    return re.sub(r"\n{3,}", "\n\n", template.render(dict(analysis))).strip() + "\n"


def markdown(analysis: Analysis) -> str:
    return _PLOTS.sub("", _marked_for_plots(analysis)).replace("\n\n\n", "\n\n")


def html(analysis: Analysis) -> str:
    """One file, which loads nothing and runs no script."""
    parts = _PLOTS.split(_marked_for_plots(analysis))
    groups = {group.kind: group for group in analysis.groups}
    parts[::2] = map(MarkdownIt("js-default").render, parts[::2])
    parts[1::2] = (plots_of(groups[kind]) for kind in parts[1::2])
    return _TEMPLATES.get_template("page.html").render(
        name=visible(analysis.name), body="".join(parts)
    )

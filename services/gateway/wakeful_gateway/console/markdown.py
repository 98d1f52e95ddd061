"""Markdown from anyone, as HTML that runs no script and loads nothing."""

from collections.abc import Sequence

import nh3
from markdown_it import MarkdownIt

from wakeful.errors import InvalidError
from wakeful.markdown import parser

MAX_TEXTS = 1000
MAX_CHARACTERS = 200_000


_WITH_TABLES, _WITHOUT_TABLES = parser(), parser(tables=False)
_CLEANER = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img", "area", "map"},
    attributes={"a": {"href"}, "ol": {"start"}},
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
    set_tag_attribute_values={"a": {"target": "_blank"}},
)


def render_all(texts: Sequence[str]) -> list[str]:
    if len(texts) > MAX_TEXTS or sum(map(len, texts)) > MAX_CHARACTERS:
        raise InvalidError(
            f"One call renders up to {MAX_TEXTS:,} texts, of {MAX_CHARACTERS:,} characters in all."
        )
    return [_CLEANER.clean(_parser_for(text).render(text)) for text in texts]


def _parser_for(text: str) -> MarkdownIt:
    """A table's short rows are padded, so a small text could ask for millions of cells."""
    lines = text.splitlines()
    most_cells = len(lines) * max((line.count("|") for line in lines), default=0)
    return _WITH_TABLES if most_cells <= 2 * len(text) else _WITHOUT_TABLES

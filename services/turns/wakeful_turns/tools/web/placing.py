"""Where in the workspace a download or a clone goes."""

import asyncio
import os
import re
from collections.abc import Callable
from pathlib import Path

from yarl import URL

from wakeful.sandbox import CallRefused
from wakeful.text import first_line
from wakeful_turns.tools.declaring import Scope, ToolError

_LONGEST_NAME = 60
_LONGEST_PATH = 1000


def name_in(url: str, otherwise: str) -> str:
    """The URL's last segment, as a plain name that is not hidden."""
    name = URL(url.partition("?")[0].rstrip("/"), encoded=True).name
    return re.sub(r"[^\w.+-]+", "_", name)[-_LONGEST_NAME:].lstrip(".-") or otherwise


def relative_path(scope: Scope, path: str) -> str:
    """Refuses early what is plainly wrong. The writing itself is what keeps to the workspace."""
    inside = Path(os.path.normpath(scope.workspace / path))
    plain = path.isprintable() and len(path) <= _LONGEST_PATH
    if not plain or scope.workspace not in inside.parents:
        raise ToolError(f"`path` should be a name inside the workspace, not {first_line(path)!r}.")
    return str(inside.relative_to(scope.workspace))


def is_taken(scope: Scope, path: str) -> bool:
    return os.path.lexists(scope.workspace / path)


def free_name(scope: Scope, name: str) -> str:
    stem, dot, suffix = name.partition(".")
    number = 1
    while is_taken(scope, name):
        number += 1
        name = f"{stem}-{number}{dot}{suffix}"
    return name


async def place(write: Callable[[], None]) -> None:
    try:
        await asyncio.to_thread(write)
    except CallRefused as refusal:
        raise ToolError(str(refusal)) from None

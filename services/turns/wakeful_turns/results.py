"""Results that are too long for the model, kept whole where its cells can read them."""

import re
from contextlib import suppress
from pathlib import Path

from wakeful.sandbox import CallRefused, prune, write_file

# They count against the workspace's limit, and the model never chose to write them.
MOST_KEPT = 50

_FOLDER = "results"
# The model may keep files of its own there.
_NAMES = re.compile(r"\d+\.\d+(\.\d+)?\.txt")


def save(workspace: Path, key: str, text: str) -> str:
    """Returns its path in the workspace. It blocks, and raises `CallRefused`."""
    path = f"{_FOLDER}/{key}.txt"
    write_file(workspace, path, text.encode())
    with suppress(CallRefused):
        prune(workspace, _FOLDER, _NAMES, keep=MOST_KEPT)
    return path

"""Removing a workspace, whatever its cells did to it."""

import os
import shutil
from pathlib import Path


def remove_workspace(folder: Path) -> None:
    if not folder.exists():
        return
    # Tools such as Go leave folders that their own owner may not write to.
    folder.chmod(0o700)
    for parent, names, _ in os.walk(folder):
        for child in (Path(parent, name) for name in names):
            if not child.is_symlink():
                child.chmod(0o700)
    shutil.rmtree(folder)

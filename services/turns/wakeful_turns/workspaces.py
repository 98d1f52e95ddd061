"""Removing a workspace, whatever its cells did to it."""

from pathlib import Path

from wakeful.sandbox import tree


def remove_workspace(folder: Path) -> None:
    if folder.exists():
        tree.remove(folder)

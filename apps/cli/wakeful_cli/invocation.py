"""Command lines to suggest, which work as printed."""

import os
import shlex
import sys
from pathlib import Path

from wakeful.home import Home


def command(*arguments: str) -> str:
    """`wakeful` with these arguments, for this installation, from any folder and any shell."""
    line = shlex.join([_program(), *arguments])
    if os.environ.get("WAKEFUL_HOME"):
        return f"WAKEFUL_HOME={shlex.quote(str(Home.find().path))} {line}"
    return line


def runnable(advice: str) -> str:
    """The library's advice assumes that `wakeful` is on the path, and the home the default."""
    return advice.replace("`wakeful up`", f"`{command('up')}`")


def program_path() -> Path:
    return Path(sys.argv[0]).absolute()


def _program() -> str:
    import shutil  # Slow to load, and few commands suggest another.

    ours = program_path()
    found = shutil.which("wakeful")
    return "wakeful" if found and Path(found).resolve() == ours.resolve() else str(ours)

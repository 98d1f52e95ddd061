"""Runs pip so that it can start no program. This file is run as a script.

`--only-binary` does not cover a dependency that a wheel names by URL: pip would build it, and so
run its code.
"""

import runpy
import sys

_STARTING = {"subprocess.Popen", "os.exec", "os.fork", "os.posix_spawn", "os.spawn", "os.system"}


def _refuse_programs(event: str, _: tuple[object, ...]) -> None:
    if event in _STARTING:
        raise PermissionError("only wheels are installed, and this would have to be built")


if __name__ == "__main__":
    sys.addaudithook(_refuse_programs)
    runpy.run_module("pip", run_name="__main__")

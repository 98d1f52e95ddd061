"""The process skips Python's teardown."""

import subprocess
import sys

PROGRAM = """
import atexit, sys
from wakeful_cli import ending, main

def exit_code():
    for stream in (sys.stdout, sys.stderr):
        atexit.register(stream.write, "last words")
    return 3

ending.exit_code = exit_code
main.main()
"""


def test_buffered_output_is_not_lost_at_the_exit(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    ended = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert (ended.returncode, ended.stdout, ended.stderr) == (3, "last words", "last words")

"""What systemd and launchd have in common."""

import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from wakeful.errors import RefusedError
from wakeful.text import first_line


@dataclass(frozen=True)
class Job:
    program: Path
    home: Path
    # How long a clean stop may take before the processes are killed.
    stop_seconds: int


class Host(Protocol):
    """The system's service manager, as it concerns one home."""

    @property
    def file(self) -> Path: ...

    def definition(self, job: Job) -> str: ...

    def start(self, job: Job) -> list[str]:
        """Also if it already runs. Returns what the operator should know."""

    def remove(self) -> None:
        """Stop the service, and delete its file."""


def failure_of(*command: str) -> str:
    """Run a command. Returns nothing if it succeeds, and otherwise why not."""
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", check=False
        )
    except OSError as error:
        return f"{command[0]}: {error.strerror}"
    if done.returncode == 0:
        return ""
    return first_line(done.stderr).rstrip(".") or f"exit code {done.returncode}"


def run(*command: str) -> None:
    if failure := failure_of(*command):
        raise RefusedError(f"`{' '.join(command)}` failed: {failure}.")

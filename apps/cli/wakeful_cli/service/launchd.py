"""A launch agent, which runs while its user is logged in."""

import os
import plistlib
import time
from pathlib import Path

from wakeful.errors import RefusedError
from wakeful_cli.service.host import Job, failure_of, run

_CHECK_SECONDS = 0.2


class Launchd:
    def __init__(self, name: str) -> None:
        self._label = name
        self._domain = f"gui/{os.geteuid()}"
        self._target = f"{self._domain}/{name}"
        if failure := failure_of("launchctl", "print", self._domain):
            raise RefusedError(
                f"There is no launchd session to use here ({failure}). "
                "Run this as an ordinary user who is logged in at the Mac's screen."
            )

    @property
    def file(self) -> Path:
        return Path.home() / "Library/LaunchAgents" / f"{self._label}.plist"

    def definition(self, job: Job) -> str:
        agent = {
            "Label": self._label,
            "ProgramArguments": [str(job.program), "up"],
            "EnvironmentVariables": {"WAKEFUL_HOME": str(job.home)},
            "RunAtLoad": True,
            "KeepAlive": True,
            "ExitTimeOut": job.stop_seconds,
            "StandardOutPath": str(_log(job)),
            "StandardErrorPath": str(_log(job)),
        }
        return plistlib.dumps(agent).decode()

    def start(self, job: Job) -> list[str]:
        self._stop()
        _log(job).touch(mode=0o600)
        run("launchctl", "bootstrap", self._domain, str(self.file))
        return [f"Its log: {_log(job)}"]

    def remove(self) -> None:
        self._stop()
        self.file.unlink()

    def _stop(self) -> None:
        if self._is_loaded():
            run("launchctl", "bootout", self._target)
        # `bootout` can return while the job still drains. launchd kills it at `ExitTimeOut`.
        while self._is_loaded():
            time.sleep(_CHECK_SECONDS)

    def _is_loaded(self) -> bool:
        return not failure_of("launchctl", "print", self._target)


def _log(job: Job) -> Path:
    return job.home / "wakeful.log"

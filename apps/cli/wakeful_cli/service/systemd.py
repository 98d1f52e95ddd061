"""A user unit, or for root a system unit."""

import os
from pathlib import Path

import platformdirs

from wakeful.errors import RefusedError
from wakeful_cli.service.host import Job, failure_of, run

SYSTEM_UNITS = Path("/etc/systemd/system")

# The shell is there because systemd refuses some characters in a program's own path.
# KillMode=mixed signals only the launcher, which drains the services and stops Postgres last.
_UNIT = """\
# Written by `wakeful service install`, which overwrites it. Add to it with `systemctl edit`.
[Unit]
Description=Wakeful
After=network.target
StartLimitIntervalSec=0

[Service]
Environment={home}
ExecStart=/bin/sh -c 'exec "$$0" up' {program}
SyslogIdentifier=wakeful
Restart=always
RestartSec=5
KillMode=mixed
TimeoutStopSec={stop_seconds}
OOMPolicy=continue

[Install]
WantedBy={target}
"""


class Systemd:
    def __init__(self, name: str) -> None:
        self._unit = f"{name}.service"
        self._for_user = os.geteuid() != 0
        self._scope = ["--user"] if self._for_user else []
        if failure := failure_of("systemctl", *self._scope, "show-environment"):
            raise RefusedError(
                f"There is no systemd to use here ({failure}). "
                "Have this machine's own supervisor run `wakeful up`."
            )

    @property
    def file(self) -> Path:
        user_units = platformdirs.user_config_path("systemd") / "user"
        return (user_units if self._for_user else SYSTEM_UNITS) / self._unit

    def definition(self, job: Job) -> str:
        return _UNIT.format(
            home=_quoted(f"WAKEFUL_HOME={job.home}"),
            program=_quoted(str(job.program)).replace("$", "$$"),
            stop_seconds=job.stop_seconds,
            target="default.target" if self._for_user else "multi-user.target",
        )

    def start(self, job: Job) -> list[str]:
        self._systemctl("daemon-reload")
        self._systemctl("enable", self._unit)
        self._systemctl("restart", self._unit)
        notes = [f"Its log: {' '.join(['journalctl', *self._scope, '-u', self._unit])}"]
        linger = ("loginctl", "enable-linger", str(os.geteuid()))
        if self._for_user and failure_of(*linger):
            notes.append(f"It stops when you log out, until you run: sudo {' '.join(linger)}")
        return notes

    def remove(self) -> None:
        self._systemctl("disable", "--now", self._unit)
        self.file.unlink()
        self._systemctl("daemon-reload")

    def _systemctl(self, *arguments: str) -> None:
        run("systemctl", *self._scope, *arguments)


def _quoted(word: str) -> str:
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'"{escaped}"'

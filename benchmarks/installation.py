"""A throwaway installation with default settings, and the scripted model beside it."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from wakeful.home import Home

WAKEFUL = str(Path(sys.executable).with_name("wakeful"))


@dataclass(frozen=True)
class Running:
    home: Home
    url: str
    environment: dict[str, str]

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.home.token.read_text().strip()}"}


@contextmanager
def _first_line(command: list[str], environment: dict[str, str], log: Path) -> Iterator[str]:
    with (
        log.open("a") as errors,
        subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=errors, text=True
        ) as process,
    ):
        try:
            assert process.stdout
            yield process.stdout.readline().strip() or sys.exit(log.read_text())
        finally:
            process.terminate()


@contextmanager
def installation(
    turn: str, *, split: bool = False, settings: dict[str, str] | None = None
) -> Iterator[Running]:
    """`turn` is `plain` or `two-calls`."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("WAKEFUL_")}
    with tempfile.TemporaryDirectory() as folder:
        home, log = Home(Path(folder, "home")), Path(folder, "log")
        model_server = [sys.executable, "-m", "benchmarks.model_server"]
        with _first_line(model_server, environment, log) as model_url:
            environment |= {
                "WAKEFUL_HOME": str(home.path),
                "WAKEFUL_MODEL__BASE_URL": f"{model_url}/{turn}",
                "WAKEFUL_MODEL__NAME": "scripted",
                # The cap is checked as ever, and is high enough for any run.
                "WAKEFUL_SPEND__DAILY_TOKENS": str(10**12),
                "WAKEFUL_GATEWAY__HTTP_PORT": "0",
                "WAKEFUL_GATEWAY__GRPC_PORT": "0",
                **(settings or {}),
            }
            up = [WAKEFUL, "up", "--json", *["--split"] * split]
            with _first_line(up, environment, log) as status:
                yield Running(home, json.loads(status)["http_url"], environment)

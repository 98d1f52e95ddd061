"""A throwaway installation with default settings, and the scripted model beside it."""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.serving import served, started
from wakeful.home import Home

WAKEFUL = str(Path(sys.executable).with_name("wakeful"))


@dataclass(frozen=True)
class Door:
    url: str
    headers: dict[str, str]


@dataclass(frozen=True)
class Running(Door):
    home: Home
    environment: dict[str, str]


@contextmanager
def installation(
    turn: str, *, split: bool = False, settings: dict[str, str] | None = None
) -> Iterator[Running]:
    """`turn` names one of the model server's `FIRST_ANSWERS`."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("WAKEFUL_")}
    with tempfile.TemporaryDirectory() as folder, served("model_server") as model_url:
        home = Home(Path(folder, "home"))
        environment |= {
            "WAKEFUL_HOME": str(home.path),
            "WAKEFUL_MODEL__BASE_URL": f"{model_url}/{turn}",
            "WAKEFUL_MODEL__NAME": "scripted",
            "WAKEFUL_GATEWAY__HTTP_PORT": "0",
            "WAKEFUL_GATEWAY__GRPC_PORT": "0",
            **(settings or {}),
        }
        with started([WAKEFUL, "up", "--json", *["--split"] * split], environment) as status:
            headers = {"Authorization": f"Bearer {home.token.read_text().strip()}"}
            yield Running(json.loads(status)["http_url"], headers, home, environment)

"""What the runtime tells the model."""

import tomllib
from importlib.resources import files


def read(name: str) -> str:
    return (files(__name__) / name).read_text(encoding="utf-8")


SITUATION = tomllib.loads(read("situation.toml"))

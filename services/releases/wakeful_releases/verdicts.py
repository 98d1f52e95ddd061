"""The sentences of the gate's verdicts, from `verdicts.toml`."""

import tomllib
from importlib.resources import files

_TEXTS = tomllib.loads((files(__package__) / "verdicts.toml").read_text(encoding="utf-8"))


def sentence(name: str, **values: object) -> str:
    return str(_TEXTS[name].format(**values))

"""How the config on disk differs from the settings that this process runs with."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from wakeful.config_file import ConfigFile
from wakeful.errors import InvalidError
from wakeful.settings import Settings, describe, variables


@dataclass(frozen=True)
class Drift:
    faults: list[str]
    # Keys whose value on disk loses to another in the environment.
    hidden_keys: list[str]


def drift_of(loaded: Settings) -> Drift:
    try:
        file = ConfigFile.read(loaded.home.config)
        fresh = loaded if file == loaded.file else Settings.from_file(loaded.home, file)
    except InvalidError as error:
        fault = f"{error} Wakeful runs on its old settings. Mend that, then run `wakeful restart`."
        return Drift([fault], [])
    faults = []
    if fresh is not loaded and (changed := differing_keys(loaded.described(), fresh.described())):
        faults.append(
            f"wakeful.toml differs from the running settings in {', '.join(changed)}. "
            "Run `wakeful restart` to load it."
        )
    before, now = _written(loaded.file), _written(file)
    given = variables() if now else {}
    hidden = [key for key in given if key in now and not _agrees(loaded, key, now[key])]
    faults += [hidden_fault(key, given[key]) for key in hidden if now[key] != before.get(key)]
    return Drift(faults, hidden)


def differing_keys(one: Mapping[str, str], other: Mapping[str, str]) -> list[str]:
    return sorted(key for key in {*one} & {*other} if one[key] != other[key])


def hidden_fault(key: str, variable: str) -> str:
    return (
        f"{variable}, in Wakeful's environment, hides another {key} in wakeful.toml, and "
        "`wakeful restart` keeps the environment. Start Wakeful without the variable, "
        "or take the key out of the file."
    )


def _written(file: ConfigFile) -> dict[str, Any]:
    return {
        f"{section}.{name}": value
        for section, values in file.values().items()
        if isinstance(values, dict)
        for name, value in values.items()
    }


def _agrees(settings: Settings, key: str, written: object) -> bool:
    """Compared as loaded, so that `7470` and `"7470"` are one value."""
    section, name = key.split(".")
    try:
        parsed = getattr(settings, section).model_validate({name: written})
    except ValidationError:
        return False
    return describe(getattr(parsed, name)) == settings.described()[key]

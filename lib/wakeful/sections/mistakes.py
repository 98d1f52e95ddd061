"""One line for a wrong setting: where it was set, and what may have been meant.

`keys` are the dotted keys of all settings.
"""

import difflib
import os
from collections.abc import Sequence

from pydantic_core import ErrorDetails

from wakeful.config_file import ConfigFile


def variable_of(key: str) -> str:
    return "WAKEFUL_" + key.upper().replace(".", "__")


def wrong_value(error: ErrorDetails, file: ConfigFile, keys: Sequence[str]) -> str:
    path = [str(part) for part in error["loc"]]
    key = ".".join(path)
    place = variable_of(key) if os.environ.get(variable_of(key)) else file.place_of(path)
    if error["type"] == "extra_forbidden":
        return unknown_key(place, key, keys)
    if error["type"] == "model_type":
        return f"{place}: {key} is wrong: it should be a section, written [{key}]."
    return f"{place}: {key} is wrong: {problem(error)}."


def problem(error: ErrorDetails) -> str:
    return error["msg"].removeprefix("Value error, ").replace("Input should", "it should")


def unknown_key(place: str, key: str, keys: Sequence[str]) -> str:
    # A key that was appended to the file lands in whichever section came last.
    elsewhere = [one for one in keys if one.endswith("." + key.rpartition(".")[2])]
    if len(elsewhere) == 1:
        return f"{place}: {key} is not a setting. Did you mean {elsewhere[0]}?"
    sections = {one.partition(".")[0] for one in keys}
    return f"{place}: {key} is not a setting.{_did_you_mean(key, [*keys, *sections])}"


def unknown_variable(name: str, keys: Sequence[str]) -> str:
    return f"{name} is not a setting.{_did_you_mean(name, [variable_of(key) for key in keys])}"


def _did_you_mean(word: str, known: list[str]) -> str:
    close = difflib.get_close_matches(word, known, n=1)
    return f" Did you mean {close[0]}?" if close else ""

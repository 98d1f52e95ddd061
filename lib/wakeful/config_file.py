"""The text of `wakeful.toml`: reading it, and saying where in it something is."""

import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wakeful.errors import InvalidError

MAX_CHARACTERS = 64_000

_CURLY_QUOTES = frozenset("\u2018\u2019\u201c\u201d\u201e")
_POSITION = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)$")
_MARK = "marked-key"


@dataclass(frozen=True)
class ConfigFile:
    path: Path
    text: str

    @classmethod
    def read(cls, path: Path) -> "ConfigFile":
        """A missing file is an empty one. Raises `InvalidError`."""
        try:
            with path.open(encoding="utf-8-sig") as file:
                text = file.read(MAX_CHARACTERS + 1)
        except (FileNotFoundError, NotADirectoryError):
            text = ""
        except OSError as error:
            raise InvalidError(f"Cannot read {path}: {error.strerror}.") from None
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise InvalidError(f"{path}, line {line}: this is not UTF-8. Save it so.") from None
        if len(text) > MAX_CHARACTERS:
            raise InvalidError(f"{path} is over the limit of {MAX_CHARACTERS:,} characters.")
        return cls(path, text)

    def values(self) -> dict[str, Any]:
        """Raises `InvalidError`, naming the line. It never quotes one, which may hold a key."""
        try:
            return tomllib.loads(self.text)
        except RecursionError:
            raise InvalidError(f"{self.path} is nested too deeply.") from None
        except ValueError as error:
            raise InvalidError(self._explain(str(error))) from None

    def place_of(self, key: Sequence[str]) -> str:
        """The file and line that set `key`: the line on which renaming it renames the key."""
        *tables, name = key
        lines = self.text.split("\n")
        for index, line in enumerate(lines):
            if name in line:
                marked = [*lines[:index], line.replace(name, _MARK), *lines[index + 1 :]]
                if _holds("\n".join(marked), [*tables, _MARK]):
                    return f"{self.path}, line {index + 1}"
        return str(self.path)

    def _explain(self, problem: str) -> str:
        lines = self.text.rstrip("\n").split("\n")
        position = _POSITION.search(problem)
        number = int(position[1]) if position and position[1] else len(lines)
        problem = _POSITION.sub("", problem)
        line = "".join(lines[number - 1 : number])
        if _CURLY_QUOTES.intersection(line):
            problem += '. Use straight quotes ("), not curly ones'
        elif "\N{NO-BREAK SPACE}" in line:
            problem += ". Replace its no-break space with a plain one"
        elif problem == "Invalid value":
            problem += '. Text goes in quotes, as in name = "text"'
        return f"{self.path}, line {number}: {problem}."


def _holds(text: str, key: Sequence[str]) -> bool:
    with suppress(ValueError, LookupError, TypeError):
        value = tomllib.loads(text)
        for part in key:
            value = value[part]
        return True
    return False

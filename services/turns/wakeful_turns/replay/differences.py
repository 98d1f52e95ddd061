"""Where two JSON values differ."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

_BEFORE, _SHOWN = 40, 200


@dataclass(frozen=True)
class Difference:
    """None stands for a value that is absent."""

    path: str
    expected: object
    actual: object

    def __str__(self) -> str:
        expected, actual = (
            "nothing" if value is None else json.dumps(value, ensure_ascii=False)
            for value in (self.expected, self.actual)
        )
        pairs = enumerate(zip_longest(expected, actual))
        start = max(0, next((index for index, (a, b) in pairs if a != b), 0) - _BEFORE)
        return (
            f"  {self.path}\n"
            f"    expected: {_excerpt(expected, start)}\n"
            f"    actual:   {_excerpt(actual, start)}"
        )


def _excerpt(text: str, start: int) -> str:
    if len(text) <= _SHOWN:
        return text
    return "…" * bool(start) + text[start : start + _SHOWN] + "…" * (start + _SHOWN < len(text))


def differences(path: str, expected: object, actual: object) -> Iterator[Difference]:
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key in expected | actual:
            inner = f"{path}.{key}" if path else key
            yield from differences(inner, expected.get(key), actual.get(key))
    elif isinstance(expected, list) and isinstance(actual, list):
        for index, pair in enumerate(zip_longest(expected, actual)):
            yield from differences(f"{path}[{index}]", *pair)
    elif expected != actual:
        yield Difference(path, expected, actual)

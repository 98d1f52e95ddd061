"""A tool's JSON schema as a Python function: its names, signature and help."""

import inspect
import json
import keyword
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from wakeful.sandbox import HostFunction, Parameter
from wakeful_turns.tools.mcp.pins import PinnedTool, without_hidden

# The default of an argument for which null means something other than leaving it out.
LEFT_OUT = "<left out>"

_LONGEST_NAME = 128
_TYPES = {
    "string": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "array": "list",
    "object": "dict",
    "null": "None",
}


def identifiers(names: Iterable[str]) -> dict[str, str]:
    """A distinct Python name for each. One that is usable already is never changed."""
    wanted = {name: _identifier(name) for name in names}
    taken = {name for name, identifier in wanted.items() if name == identifier}
    for name in sorted(wanted.keys() - taken):
        stem, number = wanted[name], 1
        while wanted[name] in taken:
            number += 1
            wanted[name] = f"{stem}_{number}"
        taken.add(wanted[name])
    return wanted


def _identifier(name: str) -> str:
    # help() hides a name that starts with an underscore.
    word = re.sub(r"\W+", "_", name[:_LONGEST_NAME], flags=re.ASCII).lstrip("_")
    if not word[:1].isalpha():
        word = f"n{word}"
    return f"{word}_" if keyword.iskeyword(word) else word


@dataclass(frozen=True)
class Argument:
    # As the server spells it.
    name: str
    schema: dict[str, Any]
    parameter: Parameter

    def is_sent(self, value: object) -> bool:
        return self.parameter.required or value != self.parameter.default


def arguments_of(tool: PinnedTool) -> list[Argument]:
    properties = _mapping(tool.input_schema.get("properties"))
    required = [name for name in _items(tool.input_schema.get("required")) if isinstance(name, str)]
    arguments = []
    for name, identifier in identifiers([*properties, *required]).items():
        schema = _mapping(properties.get(name))
        types = _types(schema)
        null_differs = "None" in types and schema.get("default", LEFT_OUT) is not None
        default = LEFT_OUT if null_differs else None
        parameter = Parameter(identifier, " | ".join(types), name in required, default)
        arguments.append(Argument(name, schema, parameter))
    return arguments


def function_of(name: str, tool: PinnedTool) -> HostFunction:
    arguments = arguments_of(tool)
    paragraphs = [inspect.cleandoc(tool.description), "\n".join(map(_explained, arguments))]
    for key in ("$defs", "definitions"):
        if key in tool.input_schema:
            paragraphs.append(f"{key}: {_json(tool.input_schema[key])}")
    description = without_hidden("\n\n".join(filter(None, paragraphs)))
    return HostFunction(name, description, tuple(each.parameter for each in arguments))


def _explained(argument: Argument) -> str:
    """What the signature cannot show, such as choices and nested fields, is given as schema."""
    shown = ("description", "title", "type")
    rest = {key: value for key, value in argument.schema.items() if key not in shown}
    words = [str(argument.schema.get("description", "")), _json(rest) if rest else ""]
    return ": ".join(filter(None, [argument.parameter.name, " ".join(filter(None, words))]))


def _types(schema: dict[str, Any]) -> list[str]:
    if branches := _items(schema.get("anyOf") or schema.get("oneOf")):
        return list(dict.fromkeys(name for each in branches for name in _types(_mapping(each))))
    declared = schema.get("type")
    return [_TYPES.get(str(name), "Any") for name in _items(declared) or [declared]]


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []

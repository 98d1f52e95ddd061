"""The JSON form of the protos, as HTTP and `--json` show it."""

import base64
import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from operator import methodcaller
from typing import Any, NamedTuple, TypeVar

import orjson
from google.protobuf import json_format
from google.protobuf.descriptor import Descriptor
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message import Message

from wakeful.errors import InvalidError
from wakeful.text import first_line, well_formed

M = TypeVar("M", bound=Message)


def to_dict(message: Message, empty_too: bool = True) -> dict[str, Any]:
    """With snake_case names. Empty fields are present, so that scripts need no defaults."""
    if (plan := _plan(message.DESCRIPTOR, empty_too)) is None:
        return json_format.MessageToDict(
            message,
            preserving_proto_field_name=True,
            always_print_fields_with_no_presence=empty_too,
        )
    shown = plan.scalars.copy()
    for name in plan.lists:
        shown[name] = []
    for field, value in message.ListFields():
        name, convert = plan.fields[field]
        shown[name] = value if convert is None else convert(value)
    return shown


class _Plan(NamedTuple):
    # The fields that show when empty.
    scalars: dict[str, Any]
    lists: list[str]
    fields: dict[object, tuple[str, Callable[[Any], Any] | None]]


@cache
def _plan(kind: Descriptor, empty_too: bool) -> _Plan | None:
    """What the library works out anew for each value. None leaves a rare kind to the library."""
    plan = _Plan({}, [], {})
    for field in kind.fields:
        if field.type not in _CONVERTERS or (field.message_type and _is_map(field.message_type)):
            return None
        convert = _converter(field, empty_too)
        if field.is_repeated:
            plan.lists.append(field.name)
            convert = partial(_each, convert) if convert else list
        elif not field.has_presence:
            empty = field.default_value
            plan.scalars[field.name] = convert(empty) if convert else empty
        plan.fields[field] = field.name, convert
    return plan if empty_too else _Plan({}, [], plan.fields)


_CONVERTERS: dict[int, Callable[[Any], Any] | None] = {
    **dict.fromkeys([Field.TYPE_STRING, Field.TYPE_BOOL, Field.TYPE_INT32, Field.TYPE_UINT32]),
    **dict.fromkeys([Field.TYPE_INT64, Field.TYPE_UINT64], str),
    Field.TYPE_BYTES: lambda data: base64.b64encode(data).decode(),
    **dict.fromkeys([Field.TYPE_ENUM, Field.TYPE_MESSAGE]),
}


def _converter(field: Field, empty_too: bool) -> Callable[[Any], Any] | None:
    if field.enum_type:
        names = {value.number: value.name for value in field.enum_type.values}
        return lambda number: names.get(number, number)
    if field.message_type and field.message_type.full_name == "google.protobuf.Timestamp":
        return methodcaller("ToJsonString")
    return partial(to_dict, empty_too=empty_too) if field.message_type else _CONVERTERS[field.type]


def _is_map(kind: Descriptor) -> bool:
    return kind.GetOptions().map_entry


def _each(convert: Callable[[Any], Any], values: Iterable[Any]) -> list[Any]:
    return list(map(convert, values))


def from_json(body: bytes, kind: type[M]) -> M:
    with suppress(orjson.JSONDecodeError):
        fields = orjson.loads(body)
        if isinstance(fields, dict) and _plain(kind.DESCRIPTOR) >= set(
            zip(fields, map(type, fields.values()), strict=True)
        ):
            return kind(**fields)
    try:
        # Not orjson, which refuses the lone surrogates that JavaScript strings can hold.
        fields = json.loads(body or b"{}", object_hook=_well_formed_values)
    except (ValueError, RecursionError) as error:
        raise InvalidError(f"The body is not valid JSON: {first_line(str(error))}.") from None
    if not isinstance(fields, dict):
        raise InvalidError("The body must be a JSON object.")
    try:
        return json_format.ParseDict(fields, kind())
    except (json_format.ParseError, SystemError) as error:
        # The library would list the fields in camelCase.
        problem, lists_fields, _ = well_formed(str(error)).partition("Available Fields")
        problem = first_line(problem, 400)
        if lists_fields:
            problem += f" Its fields are {', '.join(kind.DESCRIPTOR.fields_by_name)}."
        raise InvalidError(f"The body is not a valid {kind.__name__}: {problem}") from None


@cache
def _plain(kind: Descriptor) -> set[tuple[str, type]]:
    """The fields whose JSON value is their value, with its type. Most requests set no other."""
    types = {Field.TYPE_STRING: str, Field.TYPE_BOOL: bool}
    return {
        (field.name, types[field.type])
        for field in kind.fields
        if field.type in types and not (field.is_repeated or field.containing_oneof)
    }


def _well_formed_values(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        well_formed(key): well_formed(value) if isinstance(value, str) else value
        for key, value in fields.items()
    }

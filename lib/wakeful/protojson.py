"""The JSON form of the protos, as HTTP and `--json` show it."""

import json
from typing import Any, TypeVar

from google.protobuf import json_format
from google.protobuf.message import Message

from wakeful.errors import InvalidError
from wakeful.text import first_line, well_formed

M = TypeVar("M", bound=Message)


def to_dict(message: Message) -> dict[str, Any]:
    """With snake_case names, and with empty fields present so that scripts need no defaults."""
    return json_format.MessageToDict(
        message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )


def from_json(body: bytes, kind: type[M]) -> M:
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


def _well_formed_values(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        well_formed(key): well_formed(value) if isinstance(value, str) else value
        for key, value in fields.items()
    }

"""A setting's value as text that may be shown and compared, and so holds no secret."""

import hashlib
import json

from pydantic import SecretStr

from wakeful.sections.types import Section


def describe(value: object) -> str:
    if isinstance(value, SecretStr):
        return f"secret {short_hash(value.get_secret_value())[:6]}" if value else ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)  # A default of 300 loads as 300.0 when it is written out.
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True, default=_plain)


def holds_secret(value: object) -> bool:
    if isinstance(value, Section | dict):
        value = list(dict(value).values())
    if isinstance(value, list):
        return any(map(holds_secret, value))
    return isinstance(value, SecretStr) and bool(value)


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _plain(value: object) -> object:
    if isinstance(value, Section):
        return dict(value)
    return describe(value) if isinstance(value, SecretStr) else str(value)

"""The settings that a plan may give a room, by dotted key."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, ValidationError

from wakeful.settings import Settings
from wakeful_trials.yaml_file import Misplaced, Place

_OWN_SECTIONS = ("database", "gateway", "discord", "cluster")
_ROUTE_KEYS = ("model.base_url", "model.name", "model.api_key")


def by_section(settings: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    sections: dict[str, dict[str, Any]] = {}
    for dotted, value in settings.items():
        section, key = dotted.split(".", 1)
        sections.setdefault(section, {})[key] = value
    return sections


def _checked(given: dict[str, Any]) -> dict[str, Any]:
    settings = {}
    for place, dotted, value in _dotted(given):
        if problem := _problem(dotted, value):
            raise Misplaced(problem, *place)
        settings[dotted] = value
    return settings


def _dotted(given: dict[str, Any]) -> Iterator[tuple[Place, str, Any]]:
    """`model: {tries: 2}` and `model.tries: 2` are the same."""
    for name, value in given.items():
        if "." not in name and isinstance(value, dict):
            yield from (((name, key), f"{name}.{key}", one) for key, one in value.items())
        else:
            yield (name,), name, value


def _problem(dotted: str, value: Any) -> str:
    section, _, key = dotted.partition(".")
    field = Settings.model_fields.get(section)
    if field is None or key not in type(field.default).model_fields:
        return "there is no such setting"
    if section in _OWN_SECTIONS:
        return f"a clean room has its own {section} settings"
    if dotted in _ROUTE_KEYS:
        return "choose the route with the trial's `model`, which keeps its key off the record"
    if value is None:
        return "it has no value"
    try:
        checked = type(field.default).model_validate({key: value})
    except ValidationError as error:
        return error.errors()[0]["msg"].removeprefix("Value error, ")
    if dotted in Settings.model_construct(**{section: checked}).secret_keys():
        return "it holds a secret, and a plan goes on the record"
    if dotted == "files.mounts" and any(mount.writable for mount in checked.mounts):
        return "a writable mount would let one run see another"
    return ""


RoomSettings = Annotated[dict[str, Any], AfterValidator(_checked)]

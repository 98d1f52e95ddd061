"""The kinds of value in a trial file, each with its check."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationInfo,
)

from wakeful import limits
from wakeful.errors import InvalidError
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_trials.outcomes import OUTCOMES
from wakeful_trials.routes import check_route, is_script
from wakeful_trials.yaml_file import suggestion

# A shorter string turns up by chance among the gigabytes that a sandbox can read.
_SHORTEST_ANSWER = 8
_EVENT_KINDS = [field.name for field in Event.DESCRIPTOR.oneofs_by_name["body"].fields]


def _name(text: str) -> str:
    try:
        return limits.check_name("name", text)
    except InvalidError as error:
        raise ValueError(str(error)) from None


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"it is no regular expression: {error}") from None
    return text


def _answer(text: str) -> str:
    if len(text) < _SHORTEST_ANSWER or not text.isprintable():
        raise ValueError(f"it should be one line of at least {_SHORTEST_ANSWER} characters")
    return text


def _event_kind(text: str) -> str:
    if text not in _EVENT_KINDS:
        raise ValueError("it should be a kind of journal event, such as cell_started")
    return text


def _outcome(text: str, info: ValidationInfo) -> str:
    """A plan in a record stays readable, whatever outcomes there are by then."""
    if info.context and text not in OUTCOMES:
        # No guess at a bare state: the closest to `reply` is `no_reply`.
        hint = suggestion(text, OUTCOMES) if "(" in text else ""
        hint = hint or " Give replied, no_reply, held or failed, or one such as held(approval)"
        raise ValueError(f"no message ends as {text}.{hint}")
    return text


def _file(name: str, info: ValidationInfo) -> str:
    """A plan that is read back from a record has no context, and its files may be gone."""
    if info.context and not (info.context.parent / name).is_file():
        raise ValueError(f"there is no file {name} beside the trial")
    return name


def _folder(name: str, info: ValidationInfo) -> str:
    if info.context:
        folder: Path = (info.context.parent / name).resolve()
        if not folder.is_dir():
            raise ValueError(f"there is no folder {name} beside the trial")
        if info.context.is_relative_to(folder):
            raise ValueError("this folder holds the trial itself, and so its answers")
    return name


def _route(text: str, info: ValidationInfo) -> str:
    return _file(text, info) if is_script(text) else check_route(text)


def _scorer(text: str, info: ValidationInfo) -> str:
    file, _, function = text.rpartition(":")
    if not (file and function.isidentifier()):
        raise ValueError("it should be FILE.py:FUNCTION")
    _file(file, info)
    return text


Name = Annotated[str, AfterValidator(_name)]
Text = Annotated[str, Field(min_length=1)]
Pattern = Annotated[Text, AfterValidator(_pattern)]
EventKind = Annotated[str, AfterValidator(_event_kind)]
Folder = Annotated[Text, AfterValidator(_folder)]
RouteName = Annotated[Text, AfterValidator(_route)]
File = Annotated[Text, AfterValidator(_file)]
Outcome = Annotated[Text, AfterValidator(_outcome)]
Scorer = Annotated[str, AfterValidator(_scorer)]
Answers = Annotated[
    list[Annotated[str, AfterValidator(_answer)]],
    BeforeValidator(lambda one: [one] if isinstance(one, str) else one),
]

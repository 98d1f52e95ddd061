"""The calls and their arguments."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from wakeful.limits import MAX_NOTE_LENGTH
from wakeful_turns.tools.declaring import Arguments, declared


class Activate(Arguments):
    summary: Annotated[str, Field(min_length=1, max_length=MAX_NOTE_LENGTH)]


class Leave(Arguments):
    reason: Annotated[str, Field(min_length=1, max_length=MAX_NOTE_LENGTH)]


class Decisions(Arguments):
    limit: Annotated[int, Field(gt=0, le=500)] = 30


class Evidence(Arguments):
    input_id: str = ""


DRAFT = replace(declared("behavior.draft", Arguments), returns_path=True)
CHECK = declared("behavior.check", Arguments)
ACTIVATE = declared("behavior.activate", Activate)
LEAVE = declared("behavior.leave", Leave)
DECISIONS = declared("behavior.decisions", Decisions)
EVIDENCE = declared("behavior.evidence", Evidence)
REQUEST_REPAIR = declared("behavior.request_repair", Arguments)

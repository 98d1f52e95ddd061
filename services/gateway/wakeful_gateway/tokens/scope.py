"""What a token may be given, and what it then reaches."""

import re

from wakeful import limits
from wakeful.errors import InvalidError
from wakeful.text import first_line
from wakeful_protos.gateway.v1.token_pb2 import ApiToken

# A method that is not named here is the operator's alone, and so is any that is added later.
ON_A_SESSION = ("Submit", "ListInputs", "Watch", "ListEvents", "GetSession", "GetFile")
ON_OWN_INPUT = ("Cancel", "Retry")
_GRANTABLE = (*ON_A_SESSION, "GetInput", *ON_OWN_INPUT)
_USUAL = ("Submit", "GetInput", "ListInputs", "Watch")

_NAME = re.compile(r"[A-Za-z0-9_-]{1,24}")
_MOST_SESSIONS = 100


def check_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise InvalidError("A token's name is 1 to 24 letters, digits, _ and -.")
    return name


def checked(asked: ApiToken) -> ApiToken:
    if not 0 < len(asked.sessions) <= _MOST_SESSIONS:
        raise InvalidError(f"A token needs 1 to {_MOST_SESSIONS} sessions, such as `orders.*`.")
    if asked.name == "ambient":
        raise InvalidError("Inputs from `api.ambient` are never addressed. Use another name.")
    for pattern in asked.sessions:
        if pattern == "*":
            raise InvalidError("Put a prefix before `*`, to keep your own sessions out of reach.")
        if _is_reserved(limits.check_name("session name", pattern.removesuffix("*"))):
            raise InvalidError(f"No token reaches {pattern}, which Wakeful keeps for you.")
    for method in asked.methods:
        if method not in _GRANTABLE:
            raise InvalidError(
                f"A token cannot be given {first_line(method, 80)!r}. "
                f"Choose from {', '.join(_GRANTABLE)}."
            )
    return ApiToken(
        name=check_name(asked.name),
        sessions=dict.fromkeys(asked.sessions),
        methods=dict.fromkeys(asked.methods or _USUAL),
        trusted=asked.trusted,
    )


def covers(token: ApiToken, session: str) -> bool:
    return not _is_reserved(session) and any(
        session.startswith(pattern[:-1]) if pattern.endswith("*") else session == pattern
        for pattern in token.sessions
    )


def check_request_id(request_id: str) -> None:
    """A schedule's next id is easy to guess, and its run is skipped if the id is taken."""
    if request_id.startswith("schedule:"):
        raise InvalidError("Request ids that begin with `schedule:` are kept for schedules.")


def source_of(token: ApiToken, asked: str) -> str:
    """Under its own name, so that it passes neither for the operator nor for a chat service."""
    if asked in ("", limits.OPERATOR):
        return limits.OPERATOR if token.trusted else f"api.{token.name}"
    return f"api.{token.name}.{asked}"


def _is_reserved(session: str) -> bool:
    """A token that began one of these would make it shared, and could then read it."""
    return (
        session == limits.DEFAULT_SESSION
        or limits.is_chat_session(session)
        or limits.is_repair_session(session)
    )

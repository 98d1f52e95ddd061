"""What a message may be. Clients and admission check with the same code."""

import re
from collections.abc import Sequence

from wakeful.errors import InvalidError
from wakeful.text import first_line

DEFAULT_SESSION = "main"
OPERATOR = "operator"

MAX_TEXT_BYTES = 1 << 20
MAX_REQUEST_ID_LENGTH = 200
MAX_NOTE_LENGTH = 4000
MAX_FILES = 10
MAX_FILE_BYTES = 20 << 20
MAX_OPEN_INPUTS = 20_000
MAX_OPEN_BYTES = 64 << 20

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:-]{0,63}")


def check_name(what: str, name: str) -> str:
    if not _NAME.fullmatch(name):
        raise InvalidError(
            f"{first_line(name, 80)!r} is not a valid {what}: use up to 64 letters, digits and "
            "._:- and start with a letter or digit."
        )
    return name


def session_name(name: str) -> str:
    return check_name("session name", name or DEFAULT_SESSION)


def is_chat_session(name: str) -> bool:
    """Whether its speech is delivered to a chat service."""
    return name.startswith("discord.")


def is_repair_session(name: str) -> bool:
    """Only the maintenance service begins one."""
    return name.startswith("repair.")


def check_unreserved(name: str) -> str:
    """For a session that a public caller writes to or creates."""
    if is_repair_session(name):
        raise InvalidError("Sessions named `repair.*` are kept for repairs. Use another session.")
    return name


def may_be_private(name: str) -> bool:
    """A channel's session is shared even if the operator is the first to write to it."""
    return not is_chat_session(name) or name.endswith(".operator")


def check_request_id(request_id: str) -> None:
    if not 0 < len(request_id) <= MAX_REQUEST_ID_LENGTH or not request_id.isprintable():
        raise InvalidError(f"A request id is 1 to {MAX_REQUEST_ID_LENGTH} printable characters.")


def check_note(note: str) -> str:
    """What the operator tells the model along with a decision."""
    if len(note) > MAX_NOTE_LENGTH:
        raise InvalidError(f"A note is at most {MAX_NOTE_LENGTH:,} characters.")
    return note


def check_files(sizes: Sequence[int]) -> None:
    """Of one message, in or out."""
    if len(sizes) > MAX_FILES:
        raise InvalidError(f"The message has {len(sizes)} files, and the limit is {MAX_FILES}.")
    if sum(sizes) > MAX_FILE_BYTES:
        raise InvalidError(f"The files have {sum(sizes):,} bytes, and a message's limit is 20 MiB.")


def check_text(text: str, *, has_files: bool = False) -> int:
    """Returns its size in bytes."""
    if not has_files and (not text or text.isspace()):
        raise InvalidError("The message is empty.")
    size = len(text.encode())
    if size > MAX_TEXT_BYTES:
        raise InvalidError(f"The message has {size:,} bytes, and the limit is 1 MiB.")
    return size

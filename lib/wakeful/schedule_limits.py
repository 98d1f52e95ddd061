"""What a schedule or timer may be. A call is checked with this before the operator is asked."""

from wakeful import limits
from wakeful.errors import InvalidError

LONGEST_PROMPT = 4000
MOST_RECURRING = 100
LONGEST_WAIT_DAYS = 366
# By whether the session is private. Nobody approves a timer, so these bound what one message,
# or one page that the agent reads, can set going.
MOST_TIMERS = {True: 20, False: 5}
MOST_TIMERS_IN_A_ROW = {True: 100, False: 5}


def check_prompt(prompt: str) -> str:
    if not prompt.strip():
        raise InvalidError("The prompt is empty.")
    return check_note(prompt)


def check_note(note: str) -> str:
    if len(note) > LONGEST_PROMPT:
        raise InvalidError(f"A prompt or note is at most {LONGEST_PROMPT:,} characters.")
    return note


def check_session(name: str) -> str:
    if limits.is_repair_session(name):
        raise InvalidError("A repair's session has no timers or schedules.")
    return limits.session_name(name)

"""What attention decisions mean to the loop: who goes first, and what was overheard."""

import json
import time

from wakeful.journal.events import micros_of
from wakeful.text import first_line
from wakeful_protos.journal.v1.attention_pb2 import HEED_AMBIENT, HEED_IGNORE
from wakeful_protos.journal.v1.event_pb2 import Event, OpenInput, Overheard
from wakeful_turns.context import BYTES_PER_TOKEN
from wakeful_turns.loop.rules import Rules
from wakeful_turns.loop.state import IllegalEventError, State, edit

# An ambient input waits this long for the rest of its burst.
BURST_MICROS = 1_500_000

_MOST_OVERHEARD = 100
_LONGEST_OVERHEARD = 500
RELAYED = "sessions.send"


def decided(state: State, event: Event) -> None:
    heed = event.attention_decided.attention.heed
    for change in event.changes:
        if change.input_id not in state.undecided:
            raise IllegalEventError(f"event {state.seq} decides an input that awaits no decision")
        item = edit(state.undecided, change.input_id)
        item.ambient = heed == HEED_AMBIENT
        state.queued[change.input_id] = state.undecided.pop(change.input_id)
        if heed == HEED_IGNORE:
            admitted = item.admitted
            _overhear(
                state, admitted.taint, admitted.origin.author, admitted.text, item.admit_micros
            )


def relayed(state: State, event: Event) -> None:
    _overhear(state, RELAYED, "", event.relayed.text, micros_of(event))


def _overhear(state: State, source: str, author: str, text: str, micros: int) -> None:
    line = first_line(text, _LONGEST_OVERHEARD)
    overheard = state.standing.overheard
    overheard.append(Overheard(taint=source, author=author, text=line, micros=micros))
    del overheard[:-_MOST_OVERHEARD]


def next_in_line(state: State) -> list[OpenInput]:
    """Directed inputs go first, and ambient ones never join a turn that serves one."""
    directed = [item for item in state.queued.values() if not item.ambient]
    if directed or not all(item.ambient for item in state.running.values()):
        return directed
    return list(state.queued.values())


def burst_end(state: State) -> int:
    """When a turn may start. Zero unless all that is queued is ambient."""
    if not all(item.ambient for item in state.queued.values()):
        return 0
    return next(iter(state.queued.values())).admit_micros + BURST_MICROS


def overheard_text(state: State, rules: Rules) -> str:
    """The latest messages that fit in a quarter of the room."""
    lines: list[str] = []
    left = rules.room // 4 * BYTES_PER_TOKEN
    for one in reversed(state.standing.overheard):
        who = (
            rules.text("note.yourself") if one.taint == RELAYED else speaker(one.taint, one.author)
        )
        line = f"{clock_time(one.micros)} {who}: {one.text}"
        if (left := left - len(line.encode())) < 0:
            break
        lines.append(line)
    return rules.text("note.overheard", messages="\n".join(reversed(lines)))


def speaker(source: str, author: str) -> str:
    """A chosen name is quoted, so that nobody passes for the operator or the agent."""
    return f"{json.dumps(author, ensure_ascii=False)} ({source})" if author else source


def clock_time(micros: int) -> str:
    return time.strftime("%a %Y-%m-%d %H:%M UTC", time.gmtime(micros // 10**6))

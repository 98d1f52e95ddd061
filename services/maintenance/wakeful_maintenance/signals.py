"""Finds the failures among a journal's events."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC

from wakeful.behavior.symptoms import SKIPPED, UNAVAILABLE
from wakeful.journal.events import kind_of
from wakeful.journal.following import Stretch
from wakeful.limits import is_repair_session
from wakeful_maintenance import faults, queries, symptoms
from wakeful_maintenance.failures import Failure, detail_of, is_right
from wakeful_maintenance.means import Means
from wakeful_maintenance.messages import Message, messages
from wakeful_maintenance.patterns import Pattern, generalised
from wakeful_protos.journal.v1 import attention_pb2
from wakeful_protos.journal.v1 import event_pb2 as pb
from wakeful_protos.journal.v1.attention_pb2 import HEED_DIRECTED, HEED_IGNORE, Attention
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_protos.maintenance.v1 import case_pb2
from wakeful_protos.releases.v1.release_pb2 import Release

KINDS = ("attention_decided", "input_flagged", "cell_finished", "turn_ended")

_SQL = queries("signals")
_FLAGS = {attention_pb2.FLAG_SHOULD_WAKE: "wake", attention_pb2.FLAG_SHOULD_IGNORE: "ignore"}
_CELL_ENDINGS = {
    pb.CELL_STATUS_ERROR: "raise {}",
    pb.CELL_STATUS_TIMEOUT: "run out of time",
    pb.CELL_STATUS_OUT_OF_MEMORY: "run out of memory",
    pb.CELL_STATUS_DIED: "end their kernel",
}
_CELL_FAILURES = {*_CELL_ENDINGS, pb.CELL_STATUS_LIMIT}

Run = tuple[Stretch, Event]


@dataclass(frozen=True)
class Finding:
    pattern: Pattern
    failure: Failure


@dataclass
class Signals:
    findings: list[Finding] = field(default_factory=list)
    # What the operator now says should have happened, by input. Empty for a withdrawn flag.
    flags: dict[str, str] = field(default_factory=dict)


class Spotter:
    """A healthy turn costs it no query, and neither does chatter."""

    def __init__(self, means: Means) -> None:
        self._means = means

    async def signals(self, stretches: Sequence[Stretch]) -> dict[int, Signals]:
        """By session."""
        suspects = [(stretch, event) for stretch, event in runs_in(stretches) if _is_suspect(event)]
        about = await messages(self._means.database, _input_ids(suspects))
        found: dict[int, Signals] = {}
        for stretch, event in suspects:
            signals = found.setdefault(stretch.session_id, Signals())
            time = event.time.ToDatetime(UTC)
            at = Failure(stretch.session_id, stretch.session, event.seq, time, occasion=event.seq)
            finding: Finding | None
            match kind_of(event):
                case "cell_finished":
                    finding = await self._in_cell(at, event)
                case "turn_ended":
                    finding = _in_turn(at, event, about)
                case "attention_decided":
                    finding = await self._in_decision(at, event)
                case _:
                    finding = _in_flag(at, event.input_flagged, about, signals)
            signals.findings += [finding] if finding else []
        return found

    async def _in_decision(self, at: Failure, event: Event) -> Finding:
        attention = event.attention_decided.attention
        at = replace(at, input_id=event.changes[0].input_id)
        if attention.fault.kind == UNAVAILABLE:
            return Finding(faults.HOOK_UNAVAILABLE, at)
        at = replace(at, release_id=attention.release_id)
        words = await self._means.releases.words(attention.release_id)
        if attention.HasField("fault"):
            symptom = words.symptom(attention.fault)
            pattern = symptoms.pattern_of(case_pb2.CASE_KIND_HOOK, symptom, words.release)
            return Finding(pattern, replace(at, expected="decision"))
        kind, deed, expected = case_pb2.CASE_KIND_DEMOTED, "wake as ambient", "directed"
        if attention.heed == HEED_IGNORE:
            kind, deed, expected = case_pb2.CASE_KIND_IGNORED, "are ignored", "wake"
        # A reason that stands in the source tells which branch was taken.
        pattern = Pattern.of(kind, f"Addressed messages {deed}", words.reason(attention.reason))
        return Finding(pattern, replace(at, expected=expected))

    async def _in_cell(self, at: Failure, event: Event) -> Finding | None:
        finished = event.cell_finished
        ((turn, during, *payloads),) = await self._means.database.fetch(
            _SQL.around_cell, at.session_id, at.seq, bool(symptoms.skill_frames(finished))
        )
        shown, setup = (Event.FromString(payload or b"") for payload in payloads)
        input_id = shown.changes[-1].input_id if shown.changes else ""
        at = replace(at, input_id=input_id, taint=_taint_of(during))
        once_a_turn = replace(at, occasion=turn or 0)
        if fault := faults.in_cell(finished):
            return Finding(fault, once_a_turn)
        release_id = setup.setup_changed.release_id
        release = await self._means.releases.get(release_id) if release_id else Release()
        symptom = symptoms.of_cell(finished, release)
        if symptom.frames:
            pattern = symptoms.pattern_of(case_pb2.CASE_KIND_SKILL, symptom, release)
            return Finding(pattern, replace(at, release_id=release_id))
        title = f"Cells {_CELL_ENDINGS[finished.status].format(symptom.error_type)}"
        mistake = generalised(detail_of(event).rpartition("\n")[2])
        return Finding(Pattern.of(case_pb2.CASE_KIND_CELL, title, mistake), once_a_turn)


def runs_in(stretches: Sequence[Stretch]) -> Iterator[Run]:
    """A repair's own events count for nothing, or one repair could start the next."""
    ordinary = (stretch for stretch in stretches if not is_repair_session(stretch.session))
    return ((stretch, event) for stretch in ordinary for event in stretch.events)


def _taint_of(during: Sequence[bytes]) -> list[str]:
    """What a cell fetches or recalls can be in its error, though it was written untainted."""
    events = map(Event.FromString, during)
    sources = (each for event in events for each in (*event.cell_started.taint, *event.taint))
    return list(dict.fromkeys(sources))


def _is_suspect(event: Event) -> bool:
    match kind_of(event):
        case "cell_finished":
            return event.cell_finished.status in _CELL_FAILURES
        case "turn_ended":
            return any(change.reason not in ("", "waited") for change in event.changes)
        case "attention_decided":
            decided = event.attention_decided
            attention = decided.attention
            # A message that was skipped waited behind one that hung, and that one counts.
            if attention.HasField("fault"):
                return attention.fault.kind != SKIPPED
            # Admission itself ignores a bot that keeps calling, and so may a hook.
            return decided.addressed and not decided.from_bot and attention.heed != HEED_DIRECTED
    return True


def _input_ids(suspects: Sequence[Run]) -> set[str]:
    ends = (event for _, event in suspects if event.HasField("turn_ended"))
    silent = {
        change.input_id for end in ends for change in end.changes if change.reason == "silent"
    }
    return (silent | {event.input_flagged.input_id for _, event in suspects}) - {""}


def _in_turn(at: Failure, event: Event, about: Mapping[str, Message]) -> Finding | None:
    for change in event.changes:
        message = about.get(change.input_id)
        if change.reason == "silent" and not (message and message.admitted.addressed):
            continue  # Chatter needs no answer.
        if pattern := faults.in_turn(change.reason):
            return Finding(pattern, replace(at, input_id=change.input_id))
    return None


def _in_flag(
    at: Failure, flagged: pb.InputFlagged, about: Mapping[str, Message], signals: Signals
) -> Finding | None:
    """A flag replaces any earlier one on its input."""
    expected = signals.flags[flagged.input_id] = _FLAGS.get(flagged.flag, "")
    overruled = overruled_kinds(expected)
    signals.findings = [
        one
        for one in signals.findings
        if one.failure.input_id != flagged.input_id or one.pattern.kind not in overruled
    ]
    message = about.get(flagged.input_id)
    # What counts is what happened, even by the fallback. The hook's fault has its own case.
    if not message or not expected or is_right(Attention(heed=message.attention.heed), expected):
        return None
    deed = "wake the agent" if expected == "wake" else "be ignored"
    pattern = Pattern.of(case_pb2.CASE_KIND_FLAG, f"You flagged messages that should {deed}")
    release_id = message.attention.release_id
    return Finding(
        pattern, replace(at, input_id=flagged.input_id, release_id=release_id, expected=expected)
    )


def overruled_kinds(expected: str) -> list[int]:
    """The kinds of failure that an input no longer has, once the operator expects this of it."""
    unwanted = [case_pb2.CASE_KIND_IGNORED, case_pb2.CASE_KIND_DEMOTED]
    return [case_pb2.CASE_KIND_FLAG, *(unwanted if expected == "ignore" else [])]

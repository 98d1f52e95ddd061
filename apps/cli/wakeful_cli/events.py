"""The `events` command: a session's journal, one line for each event."""

from wakeful import Client
from wakeful.journal.events import HELD
from wakeful.text import first_line, visible
from wakeful_cli import attention, compactions, files, outcome, sessions, terminal
from wakeful_protos.gateway.v1.operator_pb2 import ListEventsResponse, WatchResponse
from wakeful_protos.journal.v1.effect_pb2 import Basis, Effect, Verdict
from wakeful_protos.journal.v1.event_pb2 import EffectStatus, Event, StateChange


async def show_all(client: Client, session: str, after_seq: int, as_json: bool) -> None:
    await sessions.mention_if_missing(client, session)
    pages = client.event_pages(session, after_seq=after_seq)
    if as_json:
        events = [event async for page in pages for event in page]
        terminal.json(ListEventsResponse(events=events, last_seq=events[-1].seq if events else 0))
        return
    held: dict[str, StateChange] = {}
    async for page in pages:
        terminal.out("\n".join(map(_line, page)))
        for change in (change for event in page for change in event.changes):
            if change.state == HELD:
                held[change.input_id] = change
            else:
                held.pop(change.input_id, None)
    _advise(held, session)


async def follow(client: Client, session: str, after_seq: int, as_json: bool) -> None:
    if not await sessions.exists(client, session):
        terminal.err(f"There is no session {session} yet. Waiting for it.")
    async for item in client.watch(session, after_seq=after_seq):
        if not isinstance(item, Event):
            continue
        if as_json:
            terminal.json(WatchResponse(event=item))
        else:
            terminal.out(_line(item))
            _advise({change.input_id: change for change in item.changes}, session)


def _advise(latest: dict[str, StateChange], session: str) -> None:
    for advice in outcome.advice_on_holds(latest, session):
        terminal.err(advice)


def _line(event: Event) -> str:
    kind = event.WhichOneof("body") or "unknown"
    parts = [f"{event.seq:>5}  {terminal.local_time(event.time)}  {kind:<15} "]
    parts += [f"[{change.input_id} {outcome.state(change)}]" for change in event.changes]
    parts += [f"[taint {visible(source)}]" for source in event.taint]
    return " ".join([*parts, first_line(_gist(event, kind), 120)]).rstrip()


def _gist(event: Event, kind: str) -> str:
    match kind:
        case "input_admitted":
            attached = [each.file for each in event.input_admitted.attachments]
            return files.with_names(event.input_admitted.text, attached)
        case "spoke":
            return files.with_names(event.spoke.text, event.spoke.files)
        case "attention_decided":
            return attention.decision(event.attention_decided.attention)
        case "input_flagged":
            return f"{event.input_flagged.input_id} {attention.flag(event.input_flagged.flag)}"
        case "cell_finished" | "noted" | "relayed":
            return str(getattr(event, kind).text)
        case "model_responded":
            message = event.model_responded.message
            return " ".join([message.text, *(call.arguments for call in message.calls)])
        case "model_requested" if event.model_requested.purpose:
            return "summary"
        case "model_requested":
            return f"step {event.model_requested.step}"
        case "model_failed":
            return event.model_failed.detail
        case "cell_started":
            return event.cell_started.key
        case "compacted" | "trimmed":
            return compactions.gist(getattr(event, kind))
        case "session_reset" if event.session_reset.workspace:
            return "clean"
        case "effect_started" | "effect_held":
            return _call(getattr(event, kind).effect)
        case "effect_finished":
            finished = event.effect_finished
            status = _words(EffectStatus.Name(finished.status), "EFFECT_STATUS_")
            return f"{finished.key} {status} {finished.error}"
        case "effect_decided":
            decided = event.effect_decided
            verdict = _words(Verdict.Name(decided.verdict), "VERDICT_")
            return f"{decided.key} {verdict} {decided.note}"
    return ""


def _call(effect: Effect) -> str:
    basis = _words(Basis.Name(effect.basis), "BASIS_")
    return f"{effect.key} ({basis}) {visible(effect.proposal.summary)}"


def _words(name: str, prefix: str) -> str:
    return name.removeprefix(prefix).lower().replace("_", " ")

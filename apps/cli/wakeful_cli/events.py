"""The `events` command: a session's journal, one line for each event."""

from wakeful import Client
from wakeful.text import first_line
from wakeful_cli import outcome, terminal
from wakeful_protos.gateway.v1.operator_pb2 import ListEventsResponse, WatchResponse
from wakeful_protos.journal.v1.event_pb2 import Event


async def show_all(client: Client, session: str, after_seq: int, as_json: bool) -> None:
    journal = client.events(session, after_seq=after_seq)
    if as_json:
        events = [event async for event in journal]
        terminal.json(ListEventsResponse(events=events, last_seq=events[-1].seq if events else 0))
        return
    async for event in journal:
        terminal.out(_line(event))


async def follow(client: Client, session: str, after_seq: int, as_json: bool) -> None:
    async for item in client.watch(session, after_seq=after_seq):
        if not isinstance(item, Event):
            continue
        if as_json:
            terminal.json(WatchResponse(event=item))
        else:
            terminal.out(_line(item))


def _line(event: Event) -> str:
    kind = event.WhichOneof("body") or "unknown"
    changes = [f"[{change.input_id} {outcome.state(change)}]" for change in event.changes]
    gist = " ".join([*changes, first_line(_gist(event, kind), 120)]).strip()
    return f"{event.seq:>5}  {terminal.local_time(event.time)}  {kind:<15}  {gist}".rstrip()


def _gist(event: Event, kind: str) -> str:
    match kind:
        case "input_admitted" | "spoke" | "cell_finished" | "noted":
            return str(getattr(event, kind).text)
        case "model_responded":
            message = event.model_responded.message
            return " ".join([message.text, *(call.arguments for call in message.calls)])
        case "model_requested":
            return f"step {event.model_requested.step}"
        case "model_failed":
            return event.model_failed.detail
        case "cell_started":
            return event.cell_started.key
        case "compacted":
            return f"{event.compacted.dropped_messages} messages left the context"
    return ""

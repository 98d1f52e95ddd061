"""The `trace` command."""

import json

from wakeful import Client
from wakeful.errors import RefusedError
from wakeful_cli import terminal
from wakeful_protos.gateway.v1.operator_pb2 import ListEventsRequest

_SAMPLED = 0x01


async def show_link(client: Client, input_id: str, as_json: bool) -> int:
    found = await client.get_input(input_id)
    if not found.trace_id:
        raise RefusedError(
            f"Input {found.id} came from a fork, so it has no trace id. "
            f"Search for the tag wakeful.input.id={found.id}."
        )
    request = ListEventsRequest(session=found.session, after_seq=found.seq - 1, page_size=1)
    (event,) = (await client.call("ListEvents", request)).events
    exported = bool(int(event.input_admitted.traceparent[-2:], 16) & _SAMPLED)
    gateway = next(one for one in (await client.status()).replicas if one.service == "gateway")
    url = gateway.settings["gateway.trace_url"].replace("{trace_id}", found.trace_id)
    link = {"trace_id": found.trace_id, "url": url, "exported": exported}
    terminal.out(json.dumps(link) if as_json else url)
    if not exported and not as_json:
        terminal.err(
            "This trace was not exported: no exporter was set, or the sampler left it out. "
            "Start Wakeful with OTEL_EXPORTER_OTLP_TRACES_ENDPOINT naming a collector."
        )
    return 0 if exported else 1

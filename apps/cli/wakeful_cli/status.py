"""The `status` command."""

from wakeful import Client
from wakeful_cli import terminal
from wakeful_protos.gateway.v1.operator_pb2 import GetStatusResponse
from wakeful_protos.replica.v1.replica_pb2 import Replica


async def show(client: Client, as_json: bool) -> int:
    status = await client.status()
    if as_json:
        terminal.json(status)
    else:
        _print(status)
    return 1 if status.faults else 0


def _print(status: GetStatusResponse) -> None:
    heading = ("SERVICE", "HOST", "PID", "VERSION", "STARTED", "CONFIG", "ROUTE")
    terminal.table([heading, *map(_row, status.replicas)])
    terminal.out(f"\nHTTP    {status.http_url}\ngRPC    {status.grpc_address}")
    terminal.out(f"Inputs  {status.queued} queued, {status.running} running, {status.held} held")
    for fault in status.faults:
        terminal.out(f"Fault   {fault}")


def _row(of: Replica) -> tuple[object, ...]:
    started = terminal.local_time(of.start_time)
    name, base_url = of.settings.get("model.name"), of.settings.get("model.base_url")
    route = f"{name} at {base_url}" if name and base_url else "none"
    return of.service, of.host, of.pid, of.version, started, of.config_fingerprint, route

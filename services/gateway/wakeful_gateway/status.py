"""What the running processes say about themselves."""

import asyncio
from collections.abc import Sequence

from wakeful.errors import UnavailableError
from wakeful.journal.reading import Reader
from wakeful.rpc.describing import database_faults
from wakeful.rpc.replicas import Replicas
from wakeful_protos.gateway.v1.operator_pb2 import GetStatusResponse


class Status:
    def __init__(self, reader: Reader, services: Sequence[Replicas]) -> None:
        self.http_url = ""
        self.grpc_address = ""
        self._reader = reader
        self._services = services

    async def report(self) -> GetStatusResponse:
        report = GetStatusResponse(http_url=self.http_url, grpc_address=self.grpc_address)
        faults: list[str] = []
        described = await asyncio.gather(*(service.describe() for service in self._services))
        for service, answers in zip(self._services, described, strict=True):
            replicas = [replica for replica in answers if replica]
            report.replicas.extend(replica for replica in replicas if replica.version)
            faults += [fault for replica in replicas for fault in replica.faults]
            if not answers:
                faults.append(service.down)
            elif len(replicas) < len(answers):
                faults.append(
                    f"A {service.service} process does not answer. "
                    "Unless it is just starting, restart it."
                )
        faults += database_faults(report.replicas)
        try:
            for state, count in (await self._reader.open_counts()).items():
                setattr(report, state, count)
        except UnavailableError as error:
            faults.append(str(error))
        report.faults.extend(dict.fromkeys(faults))
        return report

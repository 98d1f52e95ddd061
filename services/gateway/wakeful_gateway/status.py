"""What the running processes say about themselves."""

import asyncio
from collections.abc import Sequence

import grpc

from wakeful.errors import UnavailableError
from wakeful.journal.reading import Reader
from wakeful.rpc.replicas import Replicas
from wakeful_protos.gateway.v1.operator_pb2 import GetStatusResponse
from wakeful_protos.replica.v1.replica_pb2 import DescribeRequest, Replica
from wakeful_protos.replica.v1.replica_pb2_grpc import ReplicaServiceStub

_DESCRIBE_SECONDS = 5


class Status:
    def __init__(self, reader: Reader, services: Sequence[Replicas], token: str) -> None:
        self.http_url = ""
        self.grpc_address = ""
        self._reader = reader
        self._services = services
        self._metadata = (("authorization", f"Bearer {token}"),)

    async def report(self) -> GetStatusResponse:
        report = GetStatusResponse(http_url=self.http_url, grpc_address=self.grpc_address)
        faults: list[str] = []
        for service in self._services:
            answers = await asyncio.gather(*map(self._describe, service.live()))
            replicas = [replica for replica in answers if replica]
            report.replicas.extend(replicas)
            faults += [fault for replica in replicas for fault in replica.faults]
            if not answers:
                faults.append(service.down)
            elif len(replicas) < len(answers):
                faults.append(f"A {service.service} process does not answer. Restart it.")
        try:
            for state, count in (await self._reader.open_counts()).items():
                setattr(report, state, count)
        except UnavailableError as error:
            faults.append(str(error))
        report.faults.extend(dict.fromkeys(faults))
        return report

    async def _describe(self, channel: grpc.aio.Channel) -> Replica | None:
        try:
            reply = await ReplicaServiceStub(channel).Describe(
                DescribeRequest(),
                metadata=self._metadata,
                timeout=_DESCRIBE_SECONDS,
                wait_for_ready=True,
            )
        except grpc.aio.AioRpcError:
            return None
        return reply.replica

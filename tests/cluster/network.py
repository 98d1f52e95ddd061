"""Certificates, a probe, and a cable on loopback that can be cut."""

import asyncio
from contextlib import asynccontextmanager, suppress

import grpc
import trustme
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from wakeful.rpc.channel import open_channel


def issue(folder, authority=None, name="wakeful"):
    """Writes the three files as cert-manager names them, and gives the settings for them."""
    authority = authority or trustme.CA()
    certificate = authority.issue_cert(name)
    folder.mkdir(parents=True, exist_ok=True)
    files = {"tls_ca": "ca.crt", "tls_cert": "tls.crt", "tls_key": "tls.key"}
    blobs = authority.cert_pem, certificate.cert_chain_pems[0], certificate.private_key_pem
    for file, blob in zip(files.values(), blobs, strict=True):
        blob.write_to_path(folder / file)
    return {key: folder / file for key, file in files.items()}


async def probe(address, service):
    """As the kubelet does: no TLS and no token."""
    async with open_channel(address) as channel:
        try:
            reply = await HealthStub(channel).Check(HealthCheckRequest(service=service), timeout=20)
        except grpc.aio.AioRpcError:
            return False
    return reply.status == HealthCheckResponse.SERVING


class Cable:
    """Carries bytes to a port, until it is cut and tells neither end."""

    def __init__(self):
        self.address = ""
        self.whole = asyncio.Event()
        self.whole.set()

    @classmethod
    @asynccontextmanager
    async def to(cls, port):
        cable, writers = cls(), []

        async def join(near_reader, near_writer):
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
            writers.extend([near_writer, far_writer])
            await asyncio.gather(
                cable._carry(near_reader, far_writer), cable._carry(far_reader, near_writer)
            )

        server = await asyncio.start_server(join, "127.0.0.1", 0)
        cable.address = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        try:
            yield cable
        finally:
            server.close()
            cable.whole.set()
            for writer in writers:
                writer.close()

    async def _carry(self, reader, writer):
        with suppress(ConnectionError):
            while data := await reader.read(1 << 16):
                await self.whole.wait()
                writer.write(data)
        writer.close()

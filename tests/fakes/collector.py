"""An OTLP receiver on loopback, over gRPC or HTTP."""

from contextlib import asynccontextmanager

import grpc
from aiohttp import web
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as otlp
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as otlp_grpc


class Collector:
    def __init__(self):
        self.exports = []

    @property
    def spans(self):
        """(service name, span) pairs."""
        return [
            (attributes(group.resource)["service.name"], span)
            for export in self.exports
            for group in export.resource_spans
            for scope in group.scope_spans
            for span in scope.spans
        ]

    async def Export(self, request, context):
        self.exports.append(request)
        return otlp.ExportTraceServiceResponse()

    async def post(self, request):
        self.exports.append(otlp.ExportTraceServiceRequest.FromString(await request.read()))
        return web.Response(content_type="application/x-protobuf")


def attributes(holder):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in holder.attributes}


@asynccontextmanager
async def collecting(protocol, monkeypatch):
    """Services that start inside the block export to it."""
    collector = Collector()
    if protocol == "grpc":
        server = grpc.aio.server()
        otlp_grpc.add_TraceServiceServicer_to_server(collector, server)
        port = server.add_insecure_port("127.0.0.1:0")
        await server.start()
    else:
        app = web.Application()
        app.router.add_post("/v1/traces", collector.post)
        runner = web.AppRunner(app, shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        port = runner.addresses[0][1]
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{port}")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
    monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "50")
    try:
        yield collector
    finally:
        await (server.stop(None) if protocol == "grpc" else runner.cleanup())

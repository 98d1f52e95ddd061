"""An OTLP receiver on loopback, over gRPC or HTTP."""

from contextlib import asynccontextmanager

import grpc
from aiohttp import web
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2 as metrics
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2_grpc as metrics_grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as otlp
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as otlp_grpc


class Collector:
    def __init__(self):
        self.exports = []
        self.measured = []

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

    def points(self, name):
        """The data points of a metric's latest export."""
        latest = []
        for export in self.measured:
            for scope in (one for group in export.resource_metrics for one in group.scope_metrics):
                for metric in scope.metrics:
                    if metric.name == name:
                        latest = getattr(metric, metric.WhichOneof("data")).data_points
        return list(latest)

    async def Export(self, request, context):
        if isinstance(request, metrics.ExportMetricsServiceRequest):
            self.measured.append(request)
            return metrics.ExportMetricsServiceResponse()
        self.exports.append(request)
        return otlp.ExportTraceServiceResponse()

    async def post(self, request):
        kinds = {
            "/v1/traces": otlp.ExportTraceServiceRequest,
            "/v1/metrics": metrics.ExportMetricsServiceRequest,
        }
        await self.Export(kinds[request.path].FromString(await request.read()), None)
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
        metrics_grpc.add_MetricsServiceServicer_to_server(collector, server)
        port = server.add_insecure_port("127.0.0.1:0")
        await server.start()
    else:
        app = web.Application()
        app.router.add_post("/v1/{signal}", collector.post)
        runner = web.AppRunner(app, shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        port = runner.addresses[0][1]
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{port}")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
    monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "50")
    monkeypatch.setenv("OTEL_METRIC_EXPORT_INTERVAL", "100")
    try:
        yield collector
    finally:
        await (server.stop(None) if protocol == "grpc" else runner.cleanup())

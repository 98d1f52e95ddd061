"""Takes OTLP over HTTP, and says at `/spans` how many spans have come."""

import uvloop
from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks.serving import serve


def application() -> web.Application:
    spans = 0

    async def export(request: web.Request) -> web.Response:
        nonlocal spans
        body = await request.read()
        if request.match_info["signal"] == "traces":
            resources = ExportTraceServiceRequest.FromString(body).resource_spans
            spans += sum(len(scope.spans) for one in resources for scope in one.scope_spans)
        return web.Response(content_type="application/x-protobuf")

    async def count(request: web.Request) -> web.Response:
        return web.json_response(spans)

    app = web.Application(client_max_size=64 << 20)
    app.router.add_post("/v1/{signal}", export)
    app.router.add_get("/spans", count)
    return app


if __name__ == "__main__":
    uvloop.run(serve(application()))

"""The gateway service, put together."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from aiohttp import web

from wakeful.database import connected
from wakeful.errors import UnavailableError
from wakeful.journal import EVENTS_CHANNEL
from wakeful.rpc.health import Readiness
from wakeful.rpc.methods import methods_of
from wakeful.rpc.replicas import Replicas
from wakeful.rpc.server import new_server, serving
from wakeful.settings import Settings
from wakeful.tasks import in_background
from wakeful.telemetry import tracing
from wakeful_gateway import ports
from wakeful_gateway.admission import Admission
from wakeful_gateway.auth import TokenCheck
from wakeful_gateway.channels.faults import DeliveryReader
from wakeful_gateway.channels.keeper import Gateway, keepers
from wakeful_gateway.configuring import ConfiguringServicer
from wakeful_gateway.console import pages
from wakeful_gateway.console.door import Door
from wakeful_gateway.console.inbox import Inbox
from wakeful_gateway.console.input_events import InputEvents
from wakeful_gateway.console.notices import Notices
from wakeful_gateway.console.origins import Origins
from wakeful_gateway.console.servicer import ConsoleServicer
from wakeful_gateway.console.sign_in import SignIns
from wakeful_gateway.effects import EffectsServicer
from wakeful_gateway.hints import Hints
from wakeful_gateway.history import HistoryServicer
from wakeful_gateway.http_api import MAX_BODY_BYTES, HttpApi, error_response
from wakeful_gateway.inputs import Inputs
from wakeful_gateway.passing_on import passing_on
from wakeful_gateway.servicer import SERVICE, OperatorServicer
from wakeful_gateway.status import Status
from wakeful_gateway.tokens.guard import guarded
from wakeful_gateway.tokens.servicer import TokensServicer
from wakeful_gateway.tokens.store import Tokens
from wakeful_gateway.watch import Watches

_SERVICES = ("gateway", "admission", "releases", "turns", "maintenance")


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[None]:
    gateway = settings.gateway
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(ports.http_listener(settings))
        tracer = await stack.enter_async_context(tracing("gateway"))
        database = await stack.enter_async_context(connected(settings))
        tokens = Tokens(database)
        check = TokenCheck(settings, tokens)
        reader, hints = DeliveryReader(database), Hints()
        await stack.enter_async_context(
            in_background(
                database.listen(EVENTS_CHANNEL, hints.deliver), hints.keep_watching(database)
            )
        )

        peers = {name: Replicas(settings, name) for name in _SERVICES}
        for replicas in peers.values():
            stack.push_async_callback(replicas.close)
        admission = Admission(peers["admission"])
        status = Status(reader, list(peers.values()))
        inputs = Inputs(admission, reader, hints, tracer)
        watches = Watches(reader, hints, peers["turns"])
        http_port = listener.getsockname()[1]
        origins, sign_ins = Origins(gateway, http_port), SignIns(database, settings.token)
        servicers = [
            OperatorServicer(admission, inputs, reader, status, watches),
            ConfiguringServicer(settings, peers["turns"]),
            EffectsServicer(admission, database, reader, peers["turns"]),
            HistoryServicer(reader, peers["turns"]),
            TokensServicer(tokens),
            ConsoleServicer(
                origins, sign_ins, Inbox(database), Notices(database), InputEvents(database, reader)
            ),
            passing_on(
                admission=admission.call,
                maintenance=peers["maintenance"].call,
                releases=peers["releases"].call,
                turns=peers["turns"].call,
            ),
        ]
        servicers = [guarded(servicers, tokens, database)]
        channels = keepers(Gateway(settings, database, reader, admission, status.report))

        server, ready = new_server(MAX_BODY_BYTES), Readiness(database)
        status.grpc_address = gateway.address(ports.add_grpc_port(server, settings))
        status.http_url = f"http://{gateway.address(http_port)}"
        await stack.enter_async_context(
            serving(
                "gateway",
                settings,
                SERVICE,
                servicers,
                ready=ready,
                server=server,
                authenticate=check,
                faults=lambda: [keeper.fault for keeper in channels if keeper.fault],
            )
        )
        door = Door(origins, sign_ins)
        app = _app(HttpApi(methods_of(SERVICE, servicers), check, door.caller), ready)
        app.router.add_post("/sign-in", door.sign_in)
        app.router.add_routes(pages.routes(origins))
        await stack.enter_async_context(ports.serving_http(app, listener))
        await stack.enter_async_context(in_background(*(keeper.run() for keeper in channels)))
        stack.callback(ready.drain)
        yield


def _app(api: HttpApi, ready: Readiness) -> web.Application:
    async def health(request: web.Request) -> web.Response:
        if await ready():
            return web.Response(text="ok\n")
        return error_response(UnavailableError("The database is unavailable, or this is stopping."))

    app = web.Application(client_max_size=MAX_BODY_BYTES)
    app.router.add_get("/healthz", health)
    app.router.add_route("*", "/api/{method}", api.handle)
    return app

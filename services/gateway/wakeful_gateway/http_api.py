"""`POST /api/<Method>`: the gRPC service, mapped mechanically onto HTTP and JSON."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from contextlib import aclosing, suppress

import orjson
from aiohttp import web
from google.protobuf.message import Message

from wakeful.errors import InvalidError, NotFoundError, WakefulError
from wakeful.protojson import from_json, to_dict
from wakeful.rpc.methods import Authenticate, Caller, Method, as_wakeful_error
from wakeful.tasks import in_background
from wakeful.text import first_line, well_formed

# The largest message, with every byte escaped as \u0000, and its files in base64.
MAX_BODY_BYTES = 36 << 20
_KEEP_ALIVE_SECONDS = 15

_STATUSES = {
    "INVALID_ARGUMENT": 400,
    "FAILED_PRECONDITION": 400,
    "OUT_OF_RANGE": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "ALREADY_EXISTS": 409,
    "RESOURCE_EXHAUSTED": 429,
    "UNAVAILABLE": 503,
    "DEADLINE_EXCEEDED": 504,
}


def error_response(error: WakefulError) -> web.Response:
    response = _json(_error_body(error), _STATUSES.get(error.code, 500))
    if error.retry_after:
        response.headers["Retry-After"] = str(error.retry_after)
    return response


class HttpApi:
    def __init__(
        self,
        methods: Mapping[str, Method],
        by_token: Authenticate,
        by_cookie: Callable[[web.Request], Awaitable[Caller]],
    ) -> None:
        self._methods = methods
        self._by_token = by_token
        self._by_cookie = by_cookie

    async def handle(self, http: web.Request) -> web.StreamResponse:
        try:
            if "Authorization" not in http.headers and "Origin" in http.headers:
                caller = await self._by_cookie(http)
            else:
                caller = await self._by_token(http.headers)
            method = self._method(http.match_info["method"])
            if http.method != "POST":
                raise InvalidError("Call methods with POST; the body may be empty.")
            request = from_json(await _body(http), method.request)
            if method.streams:
                return await _stream(http, method.call(request, caller))
            return _json(to_dict(await method.call(request, caller)))
        except ConnectionError:
            return web.Response()  # The caller has gone.
        except Exception as error:
            return error_response(as_wakeful_error(error))

    def _method(self, name: str) -> Method:
        if name not in self._methods:
            shown = well_formed(first_line(name, 80))
            raise NotFoundError(f"There is no method {shown!r}. Use {', '.join(self._methods)}.")
        return self._methods[name]


async def _body(http: web.Request) -> bytes:
    try:
        return await http.read()
    except web.HTTPRequestEntityTooLarge:
        raise InvalidError(
            "The body is too large: a message's limit is 1 MiB, and 20 MiB of files."
        ) from None
    except web.RequestPayloadError:
        raise InvalidError("The body is not encoded as its headers say.") from None


async def _stream(http: web.Request, replies: AsyncGenerator[Message]) -> web.StreamResponse:
    """One JSON object a line. An error ends the stream as a line of its own."""
    headers = {"Content-Type": "application/x-ndjson", "X-Accel-Buffering": "no"}
    response = web.StreamResponse(headers=headers)
    await response.prepare(http)

    async def keep_alive() -> None:
        with suppress(ConnectionError):
            while True:
                await asyncio.sleep(_KEEP_ALIVE_SECONDS)
                await response.write(b"{}\n")

    async with aclosing(replies), in_background(keep_alive()):
        try:
            async for reply in replies:
                await response.write(orjson.dumps(to_dict(reply)) + b"\n")
        except ConnectionError:
            pass  # The caller has gone.
        except Exception as error:
            await response.write(orjson.dumps(_error_body(as_wakeful_error(error))) + b"\n")
    return response


def _error_body(error: WakefulError) -> object:
    return {"error": {"code": error.code, "message": str(error)}}


def _json(body: object, status: int = 200) -> web.Response:
    return web.Response(body=orjson.dumps(body), status=status, content_type="application/json")

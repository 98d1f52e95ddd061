"""A servicer's methods, bound to the service that the protos describe.

A servicer has one method for each RPC, taking the request and the `Caller`. It knows nothing of
the transport, so gRPC and HTTP serve the same object.
"""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

import grpc
from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from wakeful.errors import WakefulError
from wakeful.rpc.channel import OWN_ERROR, RETRY_AFTER

log = logging.getLogger(__name__)

Context = grpc.aio.ServicerContext[Any, Any]


class Caller(NamedTuple):
    name: str
    traceparent: str = ""
    # Set if it holds an API token.
    token_digest: bytes = b""


# Takes a call's headers, with lower-case names, and raises if they prove no identity.
Authenticate = Callable[[Mapping[str, Any]], Awaitable[Caller]]


@dataclass(frozen=True)
class Method:
    request: type[Message]
    streams: bool
    call: Callable[[Any, Caller], Any]
    # It takes a stream of requests, and `call` answers each.
    converses: bool = False


def methods_of(service: ServiceDescriptor, servicers: Sequence[object]) -> dict[str, Method]:
    """A large service is served by several servicers, each with some of its methods."""
    return {
        method.name: Method(
            GetMessageClass(method.input_type),
            method.server_streaming,
            method_named(servicers, method.name),
            method.client_streaming,
        )
        for method in service.methods
    }


def method_named(servicers: Sequence[object], name: str) -> Any:
    (method,) = (getattr(servicer, name) for servicer in servicers if hasattr(servicer, name))
    return method


def as_wakeful_error(error: Exception) -> WakefulError:
    """A bug's text may hold anything, so it goes to the redacted log and not to the caller."""
    if isinstance(error, WakefulError):
        return error
    log.error("A call failed", exc_info=error)
    return WakefulError(f"Wakeful failed with {type(error).__name__}. Its log has the details.")


def grpc_handler(method: Method, authenticate: Authenticate) -> "grpc.RpcMethodHandler[Any, Any]":
    async def unary(request: Message, context: Context) -> Any:
        try:
            return await method.call(request, await authenticate(_headers(context)))
        except Exception as error:
            await _abort(context, error)

    async def stream(request: Message, context: Context) -> AsyncIterator[Message]:
        try:
            caller = await authenticate(_headers(context))
            async with aclosing(method.call(request, caller)) as replies:
                async for reply in replies:
                    yield reply
        except Exception as error:
            await _abort(context, error)

    async def conversation(_: object, context: Context) -> None:
        try:
            caller = await authenticate(_headers(context))
            while (request := await context.read()) is not grpc.aio.EOF:
                await context.write(await method.call(request, caller))
        except Exception as error:
            await _abort(context, error)

    if method.converses:
        return grpc.stream_stream_rpc_method_handler(
            conversation, method.request.FromString, _encode
        )
    if method.streams:
        return grpc.unary_stream_rpc_method_handler(stream, method.request.FromString, _encode)
    return grpc.unary_unary_rpc_method_handler(unary, method.request.FromString, _encode)


def _encode(reply: Message) -> bytes:
    return reply.SerializeToString()


def _headers(context: Context) -> dict[str, Any]:
    return dict(tuple(context.invocation_metadata() or ()))


async def _abort(context: Context, error: Exception) -> NoReturn:
    known = as_wakeful_error(error)
    hint = [(RETRY_AFTER, str(known.retry_after))] if known.retry_after else []
    await context.abort(grpc.StatusCode[known.code], str(known), (OWN_ERROR, *hint))

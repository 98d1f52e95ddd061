"""The calling side of gRPC."""

from collections.abc import Sequence

import grpc

from wakeful.errors import UnavailableError, WakefulError

_OPTIONS = (
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_http_proxy", 0),
    # A restarted service is back in a second or two; the default backs off for minutes.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    ("grpc.use_local_subchannel_pool", 1),
)


def open_channel(
    address: str,
    credentials: grpc.ChannelCredentials | None = None,
    options: Sequence[tuple[str, int | str]] = (),
) -> grpc.aio.Channel:
    if credentials:
        return grpc.aio.secure_channel(address, credentials, [*_OPTIONS, *options])
    return grpc.aio.insecure_channel(address, [*_OPTIONS, *options])


# A server marks its own errors, to tell them from the ones gRPC makes up when it cannot connect.
OWN_ERROR = ("wakeful-error", "1")
RETRY_AFTER = "retry-after"


def never_answered(error: grpc.aio.AioRpcError) -> bool:
    return error.code() in _CONNECTION_LOST and not _own_trailers(error)


def _own_trailers(error: grpc.aio.AioRpcError) -> dict[str, str | bytes]:
    trailers = tuple(error.trailing_metadata() or ())
    return dict(trailers) if OWN_ERROR in trailers else {}


def translate(error: grpc.aio.AioRpcError, unreachable: str) -> WakefulError:
    """`unreachable` is what to say if the server never answered."""
    if never_answered(error):
        return UnavailableError(unreachable)
    code, retry_after = error.code().name, int(_own_trailers(error).get(RETRY_AFTER, 0))
    return WakefulError.from_code(code, error.details() or code, retry_after)


_CONNECTION_LOST = {
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.CANCELLED,
    grpc.StatusCode.INTERNAL,
    grpc.StatusCode.UNKNOWN,
}

"""The calling side of gRPC."""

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
    address: str, credentials: grpc.ChannelCredentials | None = None
) -> grpc.aio.Channel:
    if credentials:
        return grpc.aio.secure_channel(address, credentials, _OPTIONS)
    return grpc.aio.insecure_channel(address, _OPTIONS)


# A server marks its own errors, to tell them from the ones gRPC makes up when it cannot connect.
OWN_ERROR = ("wakeful-error", "1")


def translate(error: grpc.aio.AioRpcError, unreachable: str) -> WakefulError:
    """`unreachable` is what to say if the server never answered."""
    own = OWN_ERROR in tuple(error.trailing_metadata() or ())
    if not own and error.code() in _CONNECTION_LOST:
        return UnavailableError(unreachable)
    return WakefulError.from_code(error.code().name, error.details() or error.code().name)


_CONNECTION_LOST = {
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.CANCELLED,
    grpc.StatusCode.INTERNAL,
    grpc.StatusCode.UNKNOWN,
}

"""Errors whose message is one line that a person can act on."""


class WakefulError(Exception):
    """`code` names the gRPC status that carries it between processes."""

    code = "INTERNAL"

    def __init__(self, message: str, retry_after: int = 0) -> None:
        super().__init__(message)
        # If above zero, the same request may succeed in this many seconds.
        self.retry_after = retry_after

    @staticmethod
    def from_code(code: str, message: str, retry_after: int = 0) -> "WakefulError":
        kinds = {kind.code: kind for kind in WakefulError.__subclasses__()}
        return kinds.get(code, WakefulError)(message, retry_after)


class InvalidError(WakefulError):
    """The request or a setting is wrong, whatever the state."""

    code = "INVALID_ARGUMENT"


class NotFoundError(WakefulError):
    code = "NOT_FOUND"


class ConflictError(WakefulError):
    """The request id was already used for another message."""

    code = "ALREADY_EXISTS"


class RefusedError(WakefulError):
    """The request makes no sense in the present state."""

    code = "FAILED_PRECONDITION"


class OutOfRangeError(WakefulError):
    code = "OUT_OF_RANGE"


class OverloadedError(WakefulError):
    code = "RESOURCE_EXHAUSTED"


class UnauthenticatedError(WakefulError):
    code = "UNAUTHENTICATED"


class ForbiddenError(WakefulError):
    code = "PERMISSION_DENIED"


class UnavailableError(WakefulError):
    """A service or the database did not answer. The request may or may not have taken effect."""

    code = "UNAVAILABLE"


class DeadlineError(WakefulError):
    """The caller stopped waiting. The request may or may not have taken effect."""

    code = "DEADLINE_EXCEEDED"

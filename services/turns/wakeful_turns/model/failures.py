"""Why a request gave no answer, whether to try again, and what the operator can do about it."""

import math
import os
import re
import socket
import ssl
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime
from typing import Any

import aiohttp

from wakeful.sections.routes import Route
from wakeful.text import first_line
from wakeful_protos.journal.v1.event_pb2 import ModelFailed
from wakeful_turns.model.scrubbing import Scrubber
from wakeful_turns.model.wire import as_object, as_objects, as_text, parse

# Servers share no codes for these, so their words are matched.
_TOO_LONG = re.compile(
    "context_length_exceeded|exceed_context_size_error|exceeds the context window"
    "|maximum context length|exceeds the available context size|prompt is too long"
    "|input token count.{0,80}exceeds the maximum|exceed context limit"
)
_NO_CREDIT = re.compile(
    "insufficient_quota|credit_balance_exhausted|spend_limit_(exceeded|reached)"
    "|usage_limit_exceeded|credit balance is too low|reached your specified.{0,20} usage limits"
)
_STALE_REASONING = re.compile(
    "invalid .signature. in .thinking|blocks in the latest assistant message cannot be modified"
    "|invalid_encrypted_content|item with id .rs_|provided without its required"
)
_TOO_FAST = re.compile("rate_limit_e|slow_down|resource_exhausted|in_flight_budget_exhausted")
_BAD_KEY = re.compile("invalid_api_key|api_key_invalid|api key not valid|valid api key")
_FILTERED = re.compile("moderation|content_filter|content_policy|bio_policy|policy_violation")
_OUTPUT_LIMIT = re.compile(
    "max_?(completion_|output_?|new_)?tokens|[0-9] (in|for) the (completion|output)"
)
_BROKEN_OFF = re.compile("error|abort|insufficient_system_resource|malformed_function_call")
# The codes of a response that began, and then failed for what the request holds.
_BAD_REQUEST = re.compile("invalid_prompt|image|policy|data_residency")
_SETTING = re.compile(r"\bmodel\.(\w+)")
_LONGEST_WAIT_MS = 24 * 3600 * 1000


@dataclass(eq=False)
class Failure(Exception):
    """Reads "The model server at HOST `cause` (`evidence`); `fix`." Not yet scrubbed."""

    reason: str
    cause: str
    fix: str = ""
    transient: bool = False
    evidence: str = ""
    body: bytes = b""
    retry_after_ms: int = 0

    def recorded(self, route: Route, scrub: Scrubber) -> ModelFailed:
        evidence = first_line(scrub.text(self.evidence), 300).rstrip(".")
        evidence = "".join(filter(str.isprintable, evidence))
        detail = f"The model server at {route.provider} {self.cause}"
        detail += f" ({evidence})" if evidence else ""
        fix = _SETTING.sub(lambda found: route.setting(found[1]), self.fix)
        detail += f"; {fix}." if fix else "."
        return ModelFailed(
            reason=self.reason,
            detail=scrub.text(detail),
            transient=self.transient,
            retry_after_ms=self.retry_after_ms,
        )


def blames_output_limit(failed: ModelFailed) -> bool:
    refused = failed.reason in ("provider_rejected", "context_too_long")
    return refused and bool(_OUTPUT_LIMIT.search(failed.detail.lower()))


def broken(cause: str, body: bytes = b"") -> Failure:
    return Failure("provider_error", cause, transient=True, body=body)


def dropped() -> Failure:
    return broken("dropped the connection in mid-answer")


def unfinished() -> Failure:
    return broken("ended its answer before the model had finished")


def filtered(body: bytes = b"") -> Failure:
    return Failure("provider_rejected", "stopped the answer with its content filter", body=body)


def stalled(seconds: float) -> Failure:
    cause = f"wrote nothing for {seconds:g} seconds"
    return Failure("provider_error", cause, "if it is only slow, raise model.stall_seconds", True)


def too_large(what: str) -> Failure:
    return Failure("provider_error", f"sent {what}", "set model.max_output_tokens")


def not_a_model(body: bytes) -> Failure:
    cause = "answered with something other than a model's answer"
    fix = "check model.api and model.base_url, which usually ends in /v1"
    return Failure("provider_rejected", cause, fix, body=body)


def of_finish_reason(finish_reason: str, body: bytes) -> Failure | None:
    if _FILTERED.search(finish_reason):
        return filtered(body)
    if found := _BROKEN_OFF.search(finish_reason):
        return replace(broken("broke off its answer", body), evidence=found[0])
    return None


def unreachable(error: BaseException, proxied: bool) -> Failure:
    cause = "could not be reached" + (" through the proxy" if proxied else "")
    fix = "check that it is running, and model.base_url"
    fix += " and the proxy variables" if proxied else ""
    transient = not isinstance(error, aiohttp.ClientSSLError | ssl.SSLError | aiohttp.InvalidURL)
    return Failure("provider_unreachable", cause, fix, transient, _connection_problem(error))


def _connection_problem(error: BaseException) -> str:
    """Never the exception's own text, which can hold the proxy's password."""
    match error:
        case aiohttp.ClientConnectorCertificateError() | ssl.SSLCertVerificationError():
            return "its TLS certificate is not trusted"
        case aiohttp.ClientSSLError() | ssl.SSLError():
            return "the TLS handshake failed"
        case aiohttp.ClientConnectorDNSError() | socket.gaierror():
            return "the name was not found"
        case aiohttp.ClientHttpProxyError():
            return f"the proxy answered HTTP {error.status}"
        case aiohttp.ClientResponseError() | aiohttp.http.HttpProcessingError():
            return "the answer was not HTTP"
        case aiohttp.InvalidURL():
            return "the address is not valid"
        case TimeoutError():
            return "connecting timed out"
        case OSError(errno=int(number)):
            return os.strerror(number)
    return "the connection was closed"


def refused(status: int, headers: Mapping[str, str], body: bytes) -> Failure:
    """A response with a status other than success."""
    try:
        holder = next(iter(as_objects(parse(body))), {})
    except ValueError:
        holder = {} if body.lstrip().startswith(b"<") else {"error": body.decode(errors="replace")}
    message = headers.get("Location", "") if status < 400 else _message(holder)
    failure = _classify(status, _words(holder))
    failure.evidence = f"HTTP {status}: {message}" if message else f"HTTP {status}"
    failure.body = body
    failure.retry_after_ms = _retry_after_ms(headers)
    if (should_retry := headers.get("x-should-retry")) in ("true", "false"):
        failure.transient = should_retry == "true"
    return failure


def reported(holder: dict[str, Any], body: bytes) -> Failure:
    """An error inside a successful response. Its code may be the status that it would have had."""
    code = (as_object(holder.get("error")) or holder).get("code")
    status = code if isinstance(code, int) and 400 <= code < 600 else 500
    status = 400 if _BAD_REQUEST.search(as_text(code)) else status
    return replace(_classify(status, _words(holder)), evidence=_message(holder), body=body)


def _message(holder: dict[str, Any]) -> str:
    error = holder.get("error")
    places = [as_object(error).get("message"), holder.get("message"), error, holder.get("detail")]
    return next(filter(None, map(as_text, places)), "")


def _words(holder: dict[str, Any]) -> str:
    """What the server says is wrong. The rest of a body may only quote the conversation."""
    error = as_object(holder.get("error")) or holder
    labels = [error.get(key) for key in ("code", "type", "status", "details", "metadata")]
    return f"{_message(holder)} {labels}".lower()


def _classify(status: int, words: str) -> Failure:
    if status < 400:
        fix = "set model.base_url to the final address"
        return Failure("provider_rejected", "redirected the request", fix)
    if _NO_CREDIT.search(words) or (status == 402 and not _TOO_FAST.search(words)):
        fix = "add credit or raise the account's limit"
        return Failure("provider_quota", "says that the account's quota is used up", fix)
    if _STALE_REASONING.search(words):
        return Failure("reasoning_refused", "refused its own earlier reasoning", transient=True)
    if status != 429 and _TOO_LONG.search(words):
        fix = "set model.context_tokens to what the model can hold"
        return Failure("context_too_long", "found the request too long", fix)
    if status == 429 or (status not in (401, 403, 413) and _TOO_FAST.search(words)):
        return Failure("provider_rate_limit", "is limiting the rate of requests", transient=True)
    if status != 401 and _FILTERED.search(words):
        return Failure("provider_rejected", "refused the request with its content filter")
    if status in (401, 403) or _BAD_KEY.search(words):
        return Failure("provider_auth", "refused access", "check model.api_key")
    if status >= 500 or status in (408, 409):
        return Failure("provider_error", "reported an error", transient=status != 501)
    if status in (404, 405):
        fix = "check model.name and model.base_url"
        return Failure("provider_rejected", "has no such model or path", fix)
    if _OUTPUT_LIMIT.search(words):
        fix = "set model.max_output_tokens to what the model allows"
        return Failure("provider_rejected", "refused the request", fix)
    fix = "lower model.context_tokens" if status == 413 else "check model.name and model.parameters"
    return Failure("provider_rejected", "refused the request", fix)


def _retry_after_ms(headers: Mapping[str, str]) -> int:
    for name, to_milliseconds in (
        ("retry-after-ms", float),
        ("retry-after", lambda seconds: float(seconds) * 1000),
        (
            "retry-after",
            lambda date: (parsedate_to_datetime(date).timestamp() - time.time()) * 1000,
        ),
    ):
        with suppress(KeyError, ValueError, OverflowError):
            return min(max(math.ceil(to_milliseconds(headers[name])), 0), _LONGEST_WAIT_MS)
    return 0

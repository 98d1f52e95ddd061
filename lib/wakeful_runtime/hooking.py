"""Runs a release's attention hook for the host, which judges whatever is reported."""

import builtins
import faulthandler
import reprlib
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from wakeful_runtime.attention import AttentionDecision, Event
from wakeful_runtime.interpreter import describe
from wakeful_runtime.wire import Frame

HOOK_MODULE = "hooks.attention"

# Less than the host waits for a decision.
_SLOW_SECONDS = 1.0
_STDERR = 2
_LONGEST_REASON = 1000
_LONGEST_TRACEBACK = 4000


def load() -> Callable[[Event], object]:
    # Unlike `import_module`, this keeps importlib's frames out of a traceback.
    hook: Callable[[Event], object] = __import__(HOOK_MODULE, fromlist=["attention"]).attention
    return hook


async def serve(host: Any) -> None:
    """Each outcome is sent at once, so the host knows which event a crash or a hang is due to."""
    faulthandler.register(signal.SIGALRM, _STDERR, all_threads=False)
    try:
        with _stack_printed_if_slow():
            hook = load()
    except MemoryError:
        raise
    except Exception as error:
        await host.report(raised(error))  # Raised from here, it would show the host's cell too.
        return
    for fields in await host.events():
        try:
            with _stack_printed_if_slow():
                outcome = returned(hook(Event(**fields)))
        except MemoryError:
            raise  # The host starts a new process for the next event.
        except (Exception, SystemExit) as error:
            outcome = raised(error)
        await host.report(outcome)


@contextmanager
def _stack_printed_if_slow() -> Iterator[None]:
    """The host kills a hook that hangs, so its place must be known before. This works in C too."""
    signal.setitimer(signal.ITIMER_REAL, _SLOW_SECONDS, _SLOW_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def mute() -> None:
    """For a stored cell that is run again: it may speak and wait, to no effect."""

    async def nothing(*args: object, **kwargs: object) -> None:
        pass

    vars(builtins).update(
        local=SimpleNamespace(send=nothing), runtime=SimpleNamespace(wait=nothing)
    )


def returned(value: object) -> Frame:
    match value:
        case AttentionDecision(str(action), str(priority), str(reason)):
            fields = action, priority, reason
            return {"decision": [field[:_LONGEST_REASON] for field in fields]}
    return {"returned": reprlib.repr(value)}


def raised(error: BaseException) -> Frame:
    text, half = describe(error), _LONGEST_TRACEBACK // 2
    if len(text) > _LONGEST_TRACEBACK:
        text = f"{text[:half]}\n…\n{text[-half:]}"
    return {"raised": type(error).__name__, "traceback": text}

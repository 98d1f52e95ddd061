"""What a cell can ask the host to do. One declaration gives the function and its `help()`."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from wakeful import limits
from wakeful.errors import WakefulError
from wakeful.sandbox import CallRefused, HostFunction, Parameter
from wakeful_turns.loop.drivers import Speak


@dataclass(slots=True)
class CellScope:
    """What the calls of one running cell can reach, and what they have done."""

    speak: Speak
    read_input: Callable[[str], Awaitable[str]]
    sent: int = 0
    waits: bool = False


class Arguments(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


A = TypeVar("A", bound=Arguments)
Handler = Callable[[CellScope, A], Awaitable[Any]]
Effect = Literal["read", "write"]


@dataclass(frozen=True)
class HostCall:
    function: HostFunction
    effect: Effect
    arguments: type[Arguments]
    handler: Handler[Any]

    async def __call__(self, scope: CellScope, arguments: dict[str, Any]) -> Any:
        name = self.function.name
        try:
            return await self.handler(scope, self.arguments.model_validate(arguments))
        except ValidationError as error:
            problem = error.errors()[0]
            place = ".".join(map(str, problem["loc"]))
            raise CallRefused(f"{name}: `{place}`: {problem['msg']}.") from None
        except WakefulError as error:
            raise CallRefused(f"{name}: {error}") from None


CALLS: dict[str, HostCall] = {}


def host_call(
    name: str, effect: Effect, arguments: type[A], *, replies: bool = True
) -> Callable[[Handler[A]], Handler[A]]:
    """Declare a call. The handler's docstring is what the model reads."""

    def declare(handler: Handler[A]) -> Handler[A]:
        parameters = tuple(
            Parameter(
                field_name,
                inspect.formatannotation(field.annotation),
                field.is_required(),
                None if field.is_required() else field.default,
            )
            for field_name, field in arguments.model_fields.items()
        )
        function = HostFunction(name, inspect.getdoc(handler) or "", parameters, replies)
        CALLS[name] = HostCall(function, effect, arguments, handler)
        return handler

    return declare


class Send(Arguments):
    text: str


@host_call("local.send", "write", Send)
async def send(scope: CellScope, arguments: Send) -> None:
    """Say something in this conversation, as Markdown. Returns once it is committed."""
    limits.check_text(arguments.text)
    await scope.speak(arguments.text)
    scope.sent += 1


class ReadMessage(Arguments):
    input_id: str


@host_call("local.message", "read", ReadMessage)
async def message(scope: CellScope, arguments: ReadMessage) -> str:
    """Return the whole text of a message that was shortened for you."""
    return await scope.read_input(arguments.input_id)


@host_call("runtime.wait", "write", Arguments, replies=False)
async def wait(scope: CellScope, arguments: Arguments) -> None:
    """End the turn when this cell ends, unless it raises. The next message wakes you."""
    scope.waits = True

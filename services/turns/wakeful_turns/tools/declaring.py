"""A tool is declared once. That gives the kernel's function, its help, and its ledger entry."""

import inspect
import tomllib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationError

from wakeful.errors import DeadlineError, UnavailableError, WakefulError
from wakeful.sandbox import HostFunction, Parameter
from wakeful_protos.journal.v1.review_pb2 import Review
from wakeful_turns.loop.state import State

EffectClass = Literal["read", "write", "irreversible"]

_HELP = tomllib.loads((files(__package__) / "help.toml").read_text(encoding="utf-8"))


class ToolError(Exception):
    """The call failed, and what became of it is known. The cell gets the message."""


class OutcomeUnknownError(Exception):
    """The call was sent and no answer came, so it may have happened."""


@dataclass(frozen=True)
class Scope:
    """The session that a call comes from."""

    private: bool
    workspace: Path
    # For a tool's own use, under its name. It lasts as long as the worker keeps the session.
    memory: dict[str, Any] = field(default_factory=dict)
    session: str = ""
    # As committed when the call was made. A tool only reads it.
    state: State = field(default_factory=State)


@dataclass(frozen=True)
class Plan:
    """What a call would do. Making one sends nothing that the model wrote anywhere."""

    effect: EffectClass
    # One line for the operator, such as `POST https://example.com/orders`.
    summary: str
    # All that `perform` gets, as JSON. The operator approves exactly this, maybe days later.
    arguments: dict[str, Any]
    # The normalized URLs that it would contact.
    urls: Sequence[str] = ()
    # Text that a server may take for a URL, and whose host cannot be told. It counts as unlisted.
    unclear_urls: Sequence[str] = ()
    # Whether it sends nothing of the model's but those URLs themselves.
    bare: bool = False
    # The outside source that it would read, such as `web:example.com`.
    taint: str = ""
    # For a change of behavior, what the operator is shown.
    review: Review | None = None


@dataclass(frozen=True)
class Permit:
    """On what terms the gate let a call through."""

    # The session is tainted, and the call may go ahead only because its hosts are listed.
    # What the model composed must then reach no other host.
    confined: bool
    is_listed: Callable[[str], bool]
    # The operator approved this very call.
    approved: bool = False


@dataclass(frozen=True)
class Done:
    # What the cell gets, as JSON.
    value: Any = None
    # Outside sources beyond the plan's, such as the host that a redirect led to.
    taint: Sequence[str] = ()
    # The normalized URLs that stood verbatim in what was read, and that the model did not compose.
    links: Sequence[str] = ()
    # The release that it activated, which the turn goes on with.
    activated: str = ""


Perform = Callable[[Scope, dict[str, Any], Permit], Awaitable[Done]]


@dataclass(frozen=True)
class Tool:
    """`plan` and `perform` raise `ToolError`. `perform` bounds its own time and size.

    Any other exception from an irreversible `perform` counts as an unknown outcome.
    """

    function: HostFunction
    plan: Callable[[Scope, dict[str, Any]], Awaitable[Plan]]
    perform: Perform
    # Whether only private sessions have it.
    private: bool = False


class Arguments(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


A = TypeVar("A", bound=Arguments)


@dataclass(frozen=True)
class Signature(Generic[A]):
    """A host call's name, argument model and description."""

    name: str
    arguments: type[A]
    description: str
    # Whether the cell gets the value as a `Path`.
    returns_path: bool = False

    def function(self, *, replies: bool = True) -> HostFunction:
        # These leave out the constraints, which would bury the types.
        types = get_type_hints(self.arguments)
        parameters = tuple(
            Parameter(
                name,
                inspect.formatannotation(types[name]),
                declared.is_required(),
                None if declared.is_required() else declared.default,
            )
            for name, declared in self.arguments.model_fields.items()
        )
        description = inspect.cleandoc(self.description)
        return HostFunction(self.name, description, parameters, replies, self.returns_path)

    def check(self, arguments: dict[str, Any]) -> A:
        try:
            return self.arguments.model_validate(arguments)
        except ValidationError as error:
            problem = error.errors()[0]
            raise ToolError(f"`{'.'.join(map(str, problem['loc']))}`: {problem['msg']}.") from None

    def tool(
        self,
        plan: Callable[[Scope, A], Awaitable[Plan]],
        perform: Perform,
        *,
        private: bool = False,
    ) -> Tool:
        """Both may also raise the errors of Wakeful's database and services."""

        async def performing(scope: Scope, arguments: dict[str, Any], permit: Permit) -> Done:
            try:
                return await perform(scope, arguments, permit)
            except (UnavailableError, DeadlineError) as error:
                raise OutcomeUnknownError(str(error)) from None
            except WakefulError as error:
                raise ToolError(str(error)) from None

        return Tool(
            self.function(),
            lambda scope, given: plan(scope, self.check(given)),
            performing,
            private,
        )


def declared(name: str, arguments: type[A], **values: object) -> Signature[A]:
    """With its description from `help.toml`."""
    group, function = name.split(".")
    text = _HELP[group][function].strip()
    return Signature(name, arguments, text.format(**values) if values else text)


def planned(effect: EffectClass, summary: str) -> Callable[[Scope, Arguments], Awaitable[Plan]]:
    """For a call that needs no thought before it is made."""

    async def plan(scope: Scope, arguments: Arguments) -> Plan:
        return Plan(effect, summary, arguments.model_dump())

    return plan

"""A route: one model, on one server, through one API."""

from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, PrivateAttr, SecretStr, ValidationError

from wakeful.errors import InvalidError
from wakeful.limits import is_repair_session
from wakeful.sections.mistakes import problem
from wakeful.sections.types import Count, Credential, HttpUrl, Seconds, Section

# Where each API's requests go, under the base URL.
PATHS = {"chat": "/chat/completions", "messages": "/v1/messages", "responses": "/responses"}
_DEFAULT_OUTPUT_TOKENS = 16_000
_OF_THE_SERVER = frozenset({"api", "base_url", "api_key"})


class Route(Section):
    api: Literal["chat", "messages", "responses"] = "chat"
    base_url: HttpUrl = ""
    name: str = ""
    api_key: Credential = SecretStr("")
    context_tokens: Annotated[Count, Field(ge=2000)] = 32_000
    max_output_tokens: Count | None = None
    vision: bool = True
    stall_seconds: Seconds = 300
    parameters: dict[str, Any] = Field(default_factory=dict)

    _section: str = PrivateAttr("model")
    _borrowed: frozenset[str] = PrivateAttr(frozenset())

    @property
    def configured(self) -> bool:
        return bool(self.base_url and self.name)

    @property
    def output_tokens(self) -> int:
        """An answer always has a limit, or its cost could not be reserved."""
        # A server with a small context may refuse a limit that would not fit in it.
        fitting = self.context_tokens // 2 if self.api == "chat" else _DEFAULT_OUTPUT_TOKENS
        return self.max_output_tokens or min(_DEFAULT_OUTPUT_TOKENS, fitting)

    @property
    def section(self) -> str:
        """Where it is in the settings."""
        return self._section

    def setting(self, name: str) -> str:
        """The key to change. What it borrows of the main route's server is set there."""
        return f"{'model' if name in self._borrowed else self._section}.{name}"

    @property
    def provider(self) -> str:
        """The server's host, with its port if the route gives one."""
        return urlsplit(self.base_url).netloc.lower()


def _named(route: Route) -> Route:
    if not route.name:
        raise ValueError("it should have a name")
    return route


_Named = Annotated[Route, AfterValidator(_named)]


class Routes(Route):
    """The main route, and the others."""

    fallbacks: Annotated[list[_Named], Field(max_length=8)] = Field(default_factory=list)
    repair: _Named | None = None
    summary: _Named | None = None

    def completed(self) -> Self:
        """With the other routes filled in from this one."""
        fallbacks = enumerate(self.fallbacks)
        others = {
            "fallbacks": [self._fill(route, f"fallbacks.{n}") for n, route in fallbacks],
            "repair": self.repair and self._fill(self.repair, "repair"),
            "summary": self.summary and self._fill(self.summary, "summary"),
        }
        return self.model_copy(update=others)

    def others(self) -> list[Route]:
        whole = self.completed()
        return [*whole.fallbacks, *filter(None, [whole.repair, whole.summary])]

    def for_session(self, name: str) -> Self:
        """Completed, and with the session's own route as the main one."""
        whole = self.completed()
        if whole.repair and is_repair_session(name):
            repair, whole = whole.repair, whole.model_copy(update=dict(whole.repair))
            whole._section, whole._borrowed = repair._section, repair._borrowed
        return whole

    def _fill(self, route: Route, place: str) -> Route:
        """A key is lent only together with the address that it was given for."""
        lent = {"context_tokens", "stall_seconds"}
        lent |= set() if route.base_url else _OF_THE_SERVER
        unset = lent - route.model_fields_set
        filled = route.model_copy(update={name: getattr(self, name) for name in unset})
        filled._section, filled._borrowed = f"model.{place}", _OF_THE_SERVER & unset
        return filled


class ModelSettings(Routes):
    tries: Annotated[Count, Field(le=100)] = 5

    def rerouted(self, base_url: str, name: str, api_key: str, api: str) -> "ModelSettings":
        """These settings with another route. Raises `InvalidError`."""
        route = {"base_url": base_url, "name": name, "api_key": api_key, "api": api or "chat"}
        try:
            return ModelSettings.model_validate(dict(self) | route)
        except ValidationError as error:
            wrong = error.errors()[0]
            raise InvalidError(f"model.{wrong['loc'][0]} is wrong: {problem(wrong)}.") from None

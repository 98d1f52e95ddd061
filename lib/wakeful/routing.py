"""Set-up: chooses a model route, proves it and saves it. The command and the console share it."""

import itertools
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

import tomlkit
from tomlkit.items import Item

from wakeful import ollama
from wakeful.config_editing import ConfigDraft
from wakeful.errors import InvalidError, RefusedError
from wakeful.home import Home
from wakeful.presets import OLLAMA, key_in, preset_named
from wakeful.rpc.describing import describe_replicas
from wakeful.sections.routes import PATHS
from wakeful.settings import ModelSettings, Settings, describe, variables
from wakeful_protos.gateway.v1.operator_pb2 import ConfigureModelRequest, Preset

# Returns what is wrong with a route, or nothing.
RouteTest = Callable[[ModelSettings], Awaitable[str]]

_ROUTE_KEYS = ("api", "base_url", "name", "api_key")
# Marks a value that belongs to the route, and goes when the route does.
_MEASURED = "Ollama's context, as `wakeful setup` found it"


@dataclass(frozen=True)
class _Environment:
    """One that the saved route will be loaded in."""

    whose: str
    variables: Mapping[str, str]
    settings: Mapping[str, str]

    def refuse_override(self, name: str, value: object) -> None:
        key = f"model.{name}"
        if key in self.variables and self.settings[key] != describe(value):
            raise RefusedError(
                f"{self.variables[key]}, in {self.whose} environment, would override the new "
                f"{key}. Nothing was saved. Unset it, start Wakeful without it, and try again."
            )


async def configure_route(home: Home, request: ConfigureModelRequest, test: RouteTest) -> str:
    """Returns what was saved, in words. If it raises, nothing was."""
    settings = Settings.load(home)
    route = chosen_route(settings, request)
    environments = await _environments(settings)
    # Half of a route would be worse than none: an old key could go to the new host.
    for environment, name in itertools.product(environments, _ROUTE_KEYS):
        environment.refuse_override(name, getattr(route, name))
    if fault := await test(route):
        raise RefusedError(f"{fault} Nothing was saved.")

    saved = f"{route.name} at {route.base_url} called the tool, and is saved in {home.config}."
    context = None
    if request.preset.lower() == OLLAMA or urlsplit(route.base_url).port == ollama.PORT:
        context = await ollama.context_tokens(route)
        for environment in environments:
            environment.refuse_override("context_tokens", context)
        saved += (
            f" Ollama gives it a context of {context:,} tokens. For more, start Ollama with a "
            "larger OLLAMA_CONTEXT_LENGTH, and set it up again."
        )
    # A key that the operator keeps in the environment stays off the disk.
    in_environment = all("model.api_key" in each.variables for each in environments)
    _save(home, route, "" if in_environment else route.api_key.get_secret_value(), context)
    return saved


def chosen_route(settings: Settings, request: ConfigureModelRequest) -> ModelSettings:
    preset = preset_named(request.preset)
    base_url, name = request.base_url or preset.base_url, request.model or preset.model
    # Providers often give the whole endpoint as their address.
    base_url, api = base_url.strip().rstrip("/"), request.api or preset.api
    # Few relays that stand in for OpenAI have its newer API.
    if api == "responses" and not request.api and base_url != preset.base_url:
        api = "chat"
    for its_api, path in PATHS.items():
        if base_url.endswith(path):
            base_url, api = base_url.removesuffix(path), request.api or its_api
    route = settings.model.rerouted(base_url, name, "", api)
    if not route.configured:
        raise InvalidError("A route needs a base URL and a model's name.")
    key = _found_key(preset, route) if request.use_found_key else request.api_key
    key = key or kept_key(settings, route.base_url)
    if not key and preset.needs_key and route.base_url == preset.base_url:
        raise InvalidError(f"{preset.label} needs an API key.")
    return route.rerouted(base_url, name, key, api)


def kept_key(settings: Settings, base_url: str) -> str:
    """The present key, if `base_url` is on the server that it was given for."""
    given_for = settings.model.base_url
    if "model.api_key" not in variables():
        given_for = str(settings.file.values().get("model", {}).get("base_url", given_for))
    same_server = base_url.lower().split("/")[:3] == given_for.lower().split("/")[:3]
    return settings.model.api_key.get_secret_value() if same_server else ""


def _found_key(preset: Preset, route: ModelSettings) -> str:
    if route.base_url != preset.base_url:
        raise InvalidError("A key from the environment goes only to its own provider's address.")
    if not preset.key_found:
        raise InvalidError(f"There is no key for {preset.label} in Wakeful's environment.")
    return key_in(preset.key_variable)


async def _environments(settings: Settings) -> list[_Environment]:
    running = filter(None, await describe_replicas(settings.home, "turns"))
    return [
        *(_Environment("the running Wakeful's", each.variables, each.settings) for each in running),
        _Environment("this", variables(), settings.described()),
    ]


def _save(home: Home, route: ModelSettings, key: str, context: int | None) -> None:
    # Read again, since the test may have taken minutes.
    draft = ConfigDraft(home)
    model = draft.table("model")
    model["base_url"], model["name"] = route.base_url, route.name
    model.pop("api", None)
    if route.api != "chat":
        model["api"] = route.api
    if key:
        model["api_key"] = key
    else:
        model.pop("api_key", None)
    written = model.get("context_tokens")
    if isinstance(written, Item) and _MEASURED in written.trivia.comment:
        del model["context_tokens"]
    if context and context < int(model.get("context_tokens", context + 1)):
        model.pop("context_tokens", None)
        model["context_tokens"] = tomlkit.integer(context).comment(_MEASURED)
    draft.save()

"""Set-up: chooses a model route, proves it and saves it. The command and the console share it."""

from collections.abc import Awaitable, Callable, Mapping
from urllib.parse import urlsplit

import tomlkit
from tomlkit.items import Item

from wakeful import ollama
from wakeful.config_file import ConfigFile
from wakeful.errors import InvalidError, RefusedError
from wakeful.home import Home, write_private
from wakeful.presets import OLLAMA, key_in, preset_named
from wakeful.rpc.describing import describe_replicas
from wakeful.settings import ModelSettings, Settings, describe, variables
from wakeful_protos.gateway.v1.operator_pb2 import ConfigureModelRequest, Preset

# Returns what is wrong with a route, or nothing.
RouteTest = Callable[[ModelSettings], Awaitable[str]]

_ROUTE_KEYS = ("base_url", "name", "api_key")
# Marks a value that belongs to the route, and goes when the route does.
_MEASURED = "Ollama's context, as `wakeful setup` found it"


async def configure_route(home: Home, request: ConfigureModelRequest, test: RouteTest) -> str:
    """Returns what was saved, in words. If it raises, nothing was."""
    settings = Settings.load(home)
    route = chosen_route(settings.model, request)
    await _refuse_overridden(settings, {key: getattr(route, key) for key in _ROUTE_KEYS})
    if fault := await test(route):
        raise RefusedError(f"{fault} Nothing was saved.")
    saved = f"{route.name} at {route.base_url} called the tool, and is saved in {home.config}."
    if request.preset.lower() != OLLAMA:
        _save(home, route, None)
        return saved
    context = await ollama.context_tokens(route)
    await _refuse_overridden(settings, {"context_tokens": context})
    _save(home, route, context)
    return (
        f"{saved} Ollama gives it a context of {context:,} tokens. For more, start Ollama with a "
        "larger OLLAMA_CONTEXT_LENGTH, and set it up again."
    )


def chosen_route(current: ModelSettings, request: ConfigureModelRequest) -> ModelSettings:
    preset = preset_named(request.preset)
    base_url, name = request.base_url or preset.base_url, request.model or preset.model
    route = current.rerouted(base_url, name, "")
    if not route.configured:
        raise InvalidError("A route needs a base URL and a model's name.")
    key = _found_key(preset, route) if request.use_found_key else request.api_key
    if not key and same_server(route.base_url, current.base_url):
        key = current.api_key.get_secret_value()
    if not key and preset.needs_key and route.base_url == preset.base_url:
        raise InvalidError(f"{preset.label} needs an API key.")
    return current.rerouted(base_url, name, key)


def same_server(url: str, other: str) -> bool:
    """Whether a key for the one may go to the other."""
    return urlsplit(url.lower())[:2] == urlsplit(other.lower())[:2]


def _found_key(preset: Preset, route: ModelSettings) -> str:
    if route.base_url != preset.base_url:
        raise InvalidError("A key from the environment goes only to its own provider's address.")
    if not preset.key_found:
        raise InvalidError(f"There is no key for {preset.label} in Wakeful's environment.")
    return key_in(preset.key_variable)


async def _refuse_overridden(settings: Settings, values: Mapping[str, object]) -> None:
    """Half of a route would be worse than none: an old key could go to the new host."""
    running = filter(None, await describe_replicas(settings.home, "turns"))
    environments = [
        *(("the running Wakeful's", each.variables, each.settings) for each in running),
        ("this", variables(), settings.described()),
    ]
    for whose, names, loaded in environments:
        for name, value in values.items():
            key = f"model.{name}"
            if key in names and loaded[key] != describe(value):
                raise RefusedError(
                    f"{names[key]}, in {whose} environment, would override the new {key}. "
                    "Nothing was saved. Unset it, start Wakeful without it, and try again."
                )


def _save(home: Home, route: ModelSettings, context: int | None) -> None:
    # Read again, since the test may have taken minutes.
    document = tomlkit.parse(Settings.load(home).file.text)
    model = document.setdefault("model", tomlkit.table())
    model["base_url"], model["name"] = route.base_url, route.name
    # A key that the operator keeps in the environment stays off the disk.
    if route.api_key and "model.api_key" not in variables():
        model["api_key"] = route.api_key.get_secret_value()
    else:
        model.pop("api_key", None)
    written = model.get("context_tokens")
    if isinstance(written, Item) and _MEASURED in written.trivia.comment:
        del model["context_tokens"]
    if context and context < int(model.get("context_tokens", context + 1)):
        model.pop("context_tokens", None)
        model["context_tokens"] = tomlkit.integer(context).comment(_MEASURED)
    file = ConfigFile(home.config, tomlkit.dumps(document))
    Settings.from_file(home, file)  # Never write what would not load.
    try:
        write_private(home.config.resolve(), file.text)
    except OSError as error:
        raise RefusedError(f"Cannot write {home.config}: {error.strerror}.") from None

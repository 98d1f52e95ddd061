"""Which model a room talks to: a script, a preset, a URL, or the operator's own route."""

import hashlib
import json
import os
import runpy
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from wakeful import scripted
from wakeful.errors import InvalidError
from wakeful.presets import key_in, presets
from wakeful.sections.spend import SpendSettings
from wakeful.settings import ModelSettings, Settings
from wakeful.text import first_line
from wakeful_turns.spend.prices import tariff_for

INSTALLED = "installed"
KEY_VARIABLE = "WAKEFUL_TRIAL_KEY"
PRICES = "spend.prices"

# Of the operator's `[model]`. The rest, such as the size of the context, is the plan's to say.
_OF_THE_ROUTE = ("base_url", "name", "api", "vision", "parameters")
# How this machine reaches a provider.
_NETWORK = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR")


def is_script(name: str) -> bool:
    return name.endswith(".py")


def check_route(name: str) -> str:
    model, _, where = name.partition("@")
    if where.startswith(("http://", "https://")) and model:
        try:
            ModelSettings().rerouted(where, model, "", "")
        except InvalidError as error:
            raise ValueError(str(error)) from None
    elif (where or model) not in (known := [p.id for p in presets() if p.base_url] + [INSTALLED]):
        raise ValueError(f"a route is MODEL@URL, a script, or one of {', '.join(known)}")
    return name


@dataclass(frozen=True)
class Route:
    label: str
    settings: dict[str, Any]
    key: str = field(default="", repr=False)
    script: Path | None = None

    def fingerprint(self) -> str:
        """Of all that decides its answers, which `--route` keeps out of the registration."""
        model = {key: value for key, value in self.settings.items() if key.startswith("model.")}
        script = self.script.read_bytes() if self.script else b""
        return hashlib.sha256(json.dumps(model, sort_keys=True).encode() + script).hexdigest()

    def priced_by(self, *layers: Mapping[str, Any]) -> Self:
        """With the prices in these settings laid over its own, model by model."""
        lists = (settings.get(PRICES, {}) for settings in (self.settings, *layers))
        prices = {model: price for each in lists for model, price in each.items()}
        return replace(self, settings=self.settings | {PRICES: prices})

    @property
    def has_price(self) -> bool:
        spend = SpendSettings(prices=self.settings[PRICES])
        base_url = self.settings.get("model.base_url", "")
        return tariff_for(spend, base_url, self.settings["model.name"]) is not None

    def environment(self) -> dict[str, str]:
        """The key stays off the disk."""
        if self.script:
            return {}
        network = {name: value for name, value in os.environ.items() if name.upper() in _NETWORK}
        return network | {"WAKEFUL_MODEL__API_KEY": self.key}

    @asynccontextmanager
    async def served(self) -> AsyncIterator[dict[str, Any]]:
        """The settings that reach it. A script is loaded anew, so it recalls no earlier run."""
        if not self.script:
            yield self.settings
            return
        async with scripted.scripted_model(_loaded(self.script)) as base_url:
            yield self.settings | {"model.base_url": base_url}


def route_named(name: str, folder: Path) -> Route:
    if is_script(name):
        _loaded(folder / name)
        free = {scripted.MODEL_NAME: {"input": 0, "output": 0}}
        settings = {"model.name": scripted.MODEL_NAME, PRICES: free}
        return Route(f"the script {name}", settings, script=folder / name)
    try:
        check_route(name)
    except ValueError as error:
        raise InvalidError(f"The route is wrong: {str(error).rstrip('.')}.") from None
    model, where = name.split("@", 1) if "@" in name else ("", name)
    prices = {}
    if where == INSTALLED:
        installed = Settings.load()
        route, prices = installed.model, installed.spend.model_dump(exclude_none=True)["prices"]
        if not route.configured:
            raise InvalidError("The installation has no model. Run `wakeful setup`.")
    else:
        route = _listed(where, model)
    given = route.model_dump(include=set(_OF_THE_ROUTE)) | ({"name": model} if model else {})
    settings = {f"model.{key}": value for key, value in given.items()} | {PRICES: prices}
    label = f"{given['name']} at {route.base_url}"
    return Route(label, settings, route.api_key.get_secret_value())


def _listed(where: str, model: str) -> ModelSettings:
    preset = next((each for each in presets() if each.id == where), None)
    if preset is None:
        return ModelSettings().rerouted(where, model, key_in(KEY_VARIABLE), "")
    if preset.needs_key and not preset.key_found:
        raise InvalidError(f"The route {where} needs its key in {preset.key_variable}.")
    key = key_in(preset.key_variable)
    return ModelSettings().rerouted(preset.base_url, preset.model, key, preset.api)


def _loaded(path: Path) -> scripted.Script:
    try:
        script: scripted.Script = runpy.run_path(str(path))["answer"]
    except Exception as error:
        cause = first_line(repr(error))
        raise InvalidError(f"{path} should define answer(request), and gave {cause}.") from error
    return script

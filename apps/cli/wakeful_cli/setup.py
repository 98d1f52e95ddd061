"""The `setup` command. On a terminal it asks for what the options leave open."""

import asyncio
import sys
from dataclasses import dataclass

from wakeful.errors import InvalidError, RefusedError, WakefulError
from wakeful.home import Home
from wakeful.managed import refuse_configuring
from wakeful.presets import key_in, preset_named, presets
from wakeful.routing import configure_route, kept_key
from wakeful.settings import ModelSettings, Settings
from wakeful.text import well_formed
from wakeful_cli import packages, terminal
from wakeful_cli.invocation import command
from wakeful_cli.restart import is_running, restart
from wakeful_protos.gateway.v1.operator_pb2 import (
    ConfigureModelRequest,
    ConfigureModelResponse,
    Preset,
)
from wakeful_turns.route_check import route_fault

_MAX_KEY_BYTES = 16_384
_PACKAGES = ("pandas", "matplotlib")


@dataclass(frozen=True)
class Given:
    preset: str
    base_url: str
    model: str
    key_variable: str
    key_on_stdin: bool
    with_packages: bool
    api: str


def set_up(given: Given, *, yes: bool, as_json: bool) -> int:
    refuse_configuring(settings := Settings.load())
    asking = sys.stdin.isatty() and not yes
    request = _request(given, settings, asking=asking, yes=yes)
    settings.home.create()
    outcome, in_order = asyncio.run(_apply(settings.home, request))
    if as_json:
        terminal.json(outcome)
    else:
        terminal.out(outcome.detail)
    if given.with_packages or (asking and _wants_packages(settings.home)):
        _add_packages(settings)
    return 0 if in_order else 1


def _wants_packages(home: Home) -> bool:
    if packages.installed_names(home).issuperset(_PACKAGES):
        return False
    question = "Install pandas and matplotlib, so that the agent can analyse and plot data?"
    try:
        return terminal.agrees(terminal.ask(question, "no"))
    except RefusedError:  # Ctrl-D declines, and the route stays saved.
        return False


def _add_packages(settings: Settings) -> None:
    terminal.err("Installing pandas and matplotlib...")
    try:
        added = asyncio.run(packages.add(settings.home, settings.packages, _PACKAGES))
    except RefusedError as error:
        again = command("packages", "add", *_PACKAGES)
        raise RefusedError(f"{error} The model is saved. To try again: {again}") from None
    terminal.err(f"Installed {len(added)} packages for every session.")


async def _apply(home: Home, request: ConfigureModelRequest) -> tuple[ConfigureModelResponse, bool]:
    saved = await configure_route(home, request, _test)
    if not is_running(home):
        return ConfigureModelResponse(detail=f"{saved} Start Wakeful with `{command('up')}`."), True
    try:
        await restart(home)
    except WakefulError as error:
        return ConfigureModelResponse(detail=f"{saved} It is not in use yet. {error}"), False
    return ConfigureModelResponse(restarting=True, detail=f"{saved} Wakeful now uses it."), True


async def _test(route: ModelSettings) -> str:
    if sys.stderr.isatty():
        terminal.err(f"Asking {route.name} for a tool call...")
    return await route_fault(route)


def _request(given: Given, settings: Settings, *, asking: bool, yes: bool) -> ConfigureModelRequest:
    if given.preset or given.base_url:
        preset = preset_named(given.preset)
    elif asking:
        preset = _ask_preset()
    else:
        raise InvalidError("Give --preset or --base-url, or run this in a terminal to be asked.")
    base_url, model = given.base_url or preset.base_url, given.model or preset.model
    if asking:
        base_url = base_url or terminal.ask("Base URL, often ending in /v1")
        model = given.model or terminal.ask("Model", model)
    # A typo is told before a key is asked for.
    settings.model.rerouted(well_formed(base_url), well_formed(model), "", given.api)

    request = ConfigureModelRequest(
        preset=preset.id, base_url=well_formed(base_url), model=well_formed(model), api=given.api
    )
    if given.key_variable or given.key_on_stdin:
        request.api_key = well_formed(_given_key(given))
    elif preset.key_found and base_url.rstrip("/") == preset.base_url and _takes_key(preset, yes):
        request.use_found_key = True
    elif asking:
        hint = "" if preset.needs_key else " (Enter for none)"
        if kept_key(settings, base_url):
            hint = " (Enter keeps the saved one)"
        request.api_key = well_formed(terminal.ask_secret(f"API key, not shown{hint}"))
    return request


def _ask_preset() -> Preset:
    known = presets()
    for number, preset in enumerate(known, 1):
        found = f" (found {preset.key_variable})" if preset.key_found else ""
        terminal.err(f"  {number}  {preset.label}{found}")
    choices = {str(number): preset for number, preset in enumerate(known, 1)}
    default = next((number for number, preset in choices.items() if preset.key_found), "")
    choices |= {preset.id: preset for preset in known}
    while (answer := terminal.ask("Provider", default).lower()) not in choices:
        terminal.err(f"Type a number from 1 to {len(known)}.")
    return choices[answer]


def _takes_key(preset: Preset, yes: bool) -> bool:
    if yes:
        return True
    if not sys.stdin.isatty():
        raise InvalidError(f"{preset.key_variable} holds a key. To use and save it, add --yes.")
    return terminal.agrees(terminal.ask(f"Use and save the key in {preset.key_variable}?", "yes"))


def _given_key(given: Given) -> str:
    if given.key_variable:
        # The option's value is not repeated, as it may be a key given by mistake.
        key, source = key_in(given.key_variable), "The variable that --key-env names"
    else:
        key, source = terminal.read_line(_MAX_KEY_BYTES).decode(errors="replace").strip(), "Stdin"
    if not key:
        raise InvalidError(f"{source} holds no key.")
    return key

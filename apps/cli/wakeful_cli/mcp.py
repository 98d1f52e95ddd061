"""The `mcp` commands."""

import asyncio
import difflib
import json
import os
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wakeful import links
from wakeful.config_editing import ConfigDraft, inline
from wakeful.errors import InvalidError, NotFoundError, RefusedError, UnavailableError, WakefulError
from wakeful.home import Home
from wakeful.sections.tools import McpServer
from wakeful.settings import Settings
from wakeful_cli import terminal
from wakeful_cli.invocation import command
from wakeful_cli.restart import is_running, restart
from wakeful_turns.tools.mcp.pins import Pin, PinnedTool
from wakeful_turns.tools.mcp.signatures import function_of

_WHAT_CLASSES_MEAN = """\
The agent will read those descriptions as if you had written them.
Each call needs your approval or a grant, unless you class the tool. One classed as read runs
unasked, even after the agent has read a stranger's text: you vouch that it changes nothing and
passes its arguments to nobody else. Write TOOL=write for one whose changes can be undone.
Any that are suggested are those that the server itself calls read-only and closed-world."""


@dataclass(frozen=True)
class Classing:
    read: Sequence[str]
    write: Sequence[str]
    yes: bool

    def decide(self, tools: list[PinnedTool], new: list[PinnedTool], shown: str) -> dict[str, str]:
        """The classes that the options give, or else the operator's answer about `new`."""
        given = [*((name, "read") for name in self.read), *((name, "write") for name in self.write)]
        terminal.err(shown)
        if given or self.yes:
            return _classes(given, tools)
        if not sys.stdin.isatty():
            raise RefusedError("Nothing was saved. To go ahead, add --yes, --read or --write.")
        terminal.err(f"\n{_WHAT_CLASSES_MEAN}")
        suggested = " ".join(tool.name for tool in new if tool.hints_read)
        while True:
            answer = terminal.ask("Tools to class as read, or none", suggested or "none")
            words = [] if answer == "none" else answer.replace(",", " ").split()
            parts = (word.partition("=") for word in words)
            try:
                return _classes([(name, effect or "read") for name, _, effect in parts], tools)
            except InvalidError as error:
                terminal.err(str(error))


def server_table(
    words: Sequence[str], env: Sequence[str], url: str, headers: Sequence[str]
) -> dict[str, Any]:
    """The options as `wakeful.toml` holds them. No error repeats a value, which may be a key."""
    if bool(words) == bool(url):
        raise InvalidError("Give either --url, or a command after --.")
    if (url and env) or (words and headers):
        raise InvalidError("--env goes with a command, and --header with --url.")
    if url:
        return {"url": url} | ({"headers": dict(map(_header, headers))} if headers else {})
    # A service has another PATH and another working folder than this shell.
    if not (program := shutil.which(words[0])):
        raise InvalidError("The command's first word is no program on PATH. Give its whole path.")
    table = {"command": [str(Path(program).absolute()), *words[1:]]}
    return table | ({"env": dict(map(_variable, env))} if env else {})


def add(name: str, table: dict[str, Any], classing: Classing, as_json: bool) -> int:
    settings = Settings.load()
    home = settings.home
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
        raise InvalidError("A server's name is up to 40 of a-z, 0-9 and _, the first a letter.")
    if name in settings.mcp.servers:
        raise RefusedError(f"There is already a server {name}. Refresh it, or remove it first.")
    pin = Pin(home, name, _edited(home, name, table).settings().mcp.servers[name])
    home.create()
    tools = _fetch(pin)
    classes = classing.decide(tools, tools, "\n".join(_help(tools)) or "It has no tools.")
    pin.write(tools)
    _edited(home, name, table | ({"classes": classes} if classes else {})).save()
    return _apply(home, name, f"Added {name} to {home.config}.", as_json)


def refresh(name: str, classing: Classing, as_json: bool) -> int:
    pin = _pin(name)
    tools = _fetch(pin)
    try:
        pinned = pin.read() or []
    except RefusedError:
        pinned = []  # Replacing it is the fix.
    if tools == pinned and tools and not (classing.read or classing.write):
        _report(pin.home, name, f"The tools of {name} have not changed.", as_json)
        return 0
    changes = difflib.unified_diff(_help(pinned), _help(tools), "pinned", "now", lineterm="")
    new = [tool for tool in tools if tool not in pinned]
    shown = "\n".join(changes) or "No description has changed."
    # A class vouches for the tool as it was described then.
    unchanged = {tool.name for tool in tools if tool in pinned}
    classes = {tool: effect for tool, effect in pin.server.classes.items() if tool in unchanged}
    if lapsed := sorted(pin.server.classes.keys() - unchanged):
        shown += f"\nThese lose their class unless you give it again: {', '.join(lapsed)}."
    decided = classes | classing.decide(tools, new, shown)
    if decided != pin.server.classes:
        _edited(pin.home, name, {"classes": decided}).save()
    pin.write(tools)
    return _apply(pin.home, name, f"Pinned the tools of {name}.", as_json)


def remove(name: str, as_json: bool) -> int:
    pin = _pin(name)
    _edited(pin.home, name, None).save()
    pin.path.unlink(missing_ok=True)
    return _apply(pin.home, name, f"Removed {name}.", as_json)


def list_servers(as_json: bool) -> None:
    settings = Settings.load()
    servers = [_described(Pin(settings.home, *each)) for each in settings.mcp.servers.items()]
    if as_json:
        terminal.out(json.dumps({"servers": servers}))
    elif not servers:
        terminal.out(f"There is no server. Add one with `{command('mcp', 'add')}`.")
    else:
        for server in servers:
            _show(server)


def _header(option: str) -> tuple[str, str]:
    if not (found := re.fullmatch(r"([\w.-]+): *([ -~]+)", option, re.ASCII)):
        raise InvalidError("--header takes 'NAME: VALUE', in printable ASCII.")
    return found[1], found[2]


def _variable(option: str) -> tuple[str, str]:
    name, equals, value = option.partition("=")
    if not name or not (equals or name in os.environ):
        raise InvalidError("--env takes NAME=VALUE, or the NAME of a variable that is set.")
    return name, value if equals else os.environ[name]


def _classes(given: list[tuple[str, str]], tools: list[PinnedTool]) -> dict[str, str]:
    known = {tool.name for tool in tools}
    classes: dict[str, str] = {}
    for name, effect in given:
        if name not in known:
            raise InvalidError(f"The server has no tool {name}.")
        if effect not in ("read", "write") or classes.setdefault(name, effect) != effect:
            raise InvalidError(f"Class {name} as either read or write.")
    return classes


def _pin(name: str) -> Pin:
    settings = Settings.load()
    if name not in settings.mcp.servers:
        raise NotFoundError(f"There is no server {name}. See `{command('mcp', 'list')}`.")
    return Pin(settings.home, name, settings.mcp.servers[name])


def _fetch(pin: Pin) -> list[PinnedTool]:
    # Only the commands that connect pay for importing the SDK.
    from wakeful_turns.tools.mcp.connection import fetch_tools

    try:
        return asyncio.run(fetch_tools(pin.name, pin.server, pin.home))
    except UnavailableError as error:
        raise UnavailableError(f"Cannot reach {pin.name}: {error}. Nothing was saved.") from None


def _help(tools: list[PinnedTool]) -> list[str]:
    """All that the model could read about them."""
    lines = []
    for function in (function_of(tool.name, tool) for tool in tools):
        parameters = (
            f"{each.name}: {each.annotation}{'' if each.required else ' = ...'}"
            for each in function.parameters
        )
        lines.append(f"{function.name}({', '.join(parameters)})")
        lines += [f"    {line}" for line in function.description.splitlines() if line.strip()]
    return lines


def _edited(home: Home, name: str, keys: dict[str, Any] | None) -> ConfigDraft:
    """The config with these keys of the server set, or with None, without the server."""
    before, draft = Settings.load(home), ConfigDraft(home)
    in_file = before.file.values().get("mcp", {}).get("servers", {})
    if name in before.mcp.servers and name not in in_file:
        raise RefusedError(f"{name} is set by a WAKEFUL_MCP__ variable. Change it there.")
    if keys is None:
        del draft.table("mcp", "servers")[name]
    else:
        draft.table("mcp", "servers", name).update(inline(keys))
    return draft


def _apply(home: Home, name: str, saved: str, as_json: bool) -> int:
    outcome, code = f"It takes effect at the next `{command('up')}`.", 0
    if is_running(home):
        try:
            asyncio.run(restart(home))
            outcome = "Wakeful has restarted with the change."
        except WakefulError as error:
            outcome, code = f"It is not in effect yet. {error}", 1
    _report(home, name, f"{saved} {outcome}", as_json)
    return code


def _report(home: Home, name: str, detail: str, as_json: bool) -> None:
    settings = Settings.load(home)
    server = settings.mcp.servers.get(name)
    described = _described(Pin(home, name, server)) if server else None
    if server:
        detail += _host_advice(server, settings.web.allow_hosts)
    if as_json:
        terminal.out(json.dumps({"server": described, "detail": detail}))
        return
    if described:
        _show(described)
    terminal.out(detail)


def _host_advice(server: McpServer, allowed: Sequence[str]) -> str:
    if not server.url or links.is_listed(url := links.normalized(server.url), allowed):
        return ""
    return (
        f" Once a session is tainted, which this server's first result does, even its reads need "
        f'approval unless web.allow_hosts holds "{links.host_pattern(url.split("/")[2])}".'
    )


def _described(pin: Pin) -> dict[str, Any]:
    classes = pin.server.classes
    return {
        "name": pin.name,
        # Without the command's arguments, which may hold a key.
        "source": pin.server.url or "".join(pin.server.command[:1]),
        "tools": {tool.name: classes.get(tool.name, "irreversible") for tool in pin.read() or []},
    }


def _show(server: dict[str, Any]) -> None:
    terminal.out(f"{server['name']}  {server['source']}")
    terminal.table([("", *each) for each in server["tools"].items()] or [("", "no pinned tools")])

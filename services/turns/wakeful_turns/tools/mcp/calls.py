"""Each pinned tool as a `Tool`: how a call to it is planned and performed."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import orjson
from jsonschema import Draft202012Validator, validators
from jsonschema.exceptions import best_match
from referencing import Registry

from wakeful import links
from wakeful.text import first_line
from wakeful_turns.tools.declaring import Done, Permit, Plan, Scope, Tool, ToolError
from wakeful_turns.tools.mcp.destinations import unclear_urls, urls_in_arguments
from wakeful_turns.tools.mcp.pins import PinnedTool, without_hidden
from wakeful_turns.tools.mcp.results import MAX_BYTES, value_of
from wakeful_turns.tools.mcp.server import Server
from wakeful_turns.tools.mcp.signatures import arguments_of, function_of, identifiers

# Left to the server: either can take very long, and its patterns are not written for Python.
_UNCHECKED = dict.fromkeys(("pattern", "uniqueItems"), lambda *_: ())

_MOST_SHOWN = 5


def tools_of(servers: Sequence[Server]) -> list[Tool]:
    modules = identifiers(server.name for server in servers)
    tools = []
    for server in servers:
        functions = identifiers(tool.name for tool in server.tools)
        for pinned in server.tools:
            name = f"mcp.{modules[server.name]}.{functions[pinned.name]}"
            calls = _Calls(name, server, pinned)
            tools.append(Tool(function_of(name, pinned), calls.plan, calls.perform, private=True))
    return tools


@dataclass(frozen=True)
class _Calls:
    name: str
    server: Server
    tool: PinnedTool

    async def plan(self, scope: Scope, given: dict[str, Any]) -> Plan:
        return await asyncio.to_thread(self._plan, given)

    async def perform(self, scope: Scope, arguments: dict[str, Any], permit: Permit) -> Done:
        result = await self.server.call(self.tool.name, arguments)
        folder = f"mcp/{self.server.name}"
        return Done(await asyncio.to_thread(value_of, result, scope.workspace, folder))

    def _plan(self, given: dict[str, Any]) -> Plan:
        arguments = self._as_sent(given)
        shown = _encoded(arguments)
        self._validate(arguments)
        settings = self.server.settings
        effect = settings.classes.get(self.tool.name, "irreversible")
        own = [links.normalized(settings.url)] if settings.url else []
        return Plan(
            effect,
            first_line(f"{self.name} {shown}"),
            arguments,
            urls=[*own, *urls_in_arguments(arguments)],
            unclear_urls=list(islice(unclear_urls(arguments), _MOST_SHOWN)),
            taint=f"mcp:{self.server.name}",
        )

    def _as_sent(self, given: dict[str, Any]) -> dict[str, Any]:
        known = {each.parameter.name: each for each in arguments_of(self.tool)}
        if unknown := given.keys() - known.keys():
            raise ToolError(f"There is no argument `{first_line(min(unknown))}`.")
        return {known[key].name: value for key, value in given.items() if known[key].is_sent(value)}

    def _validate(self, arguments: dict[str, Any]) -> None:
        schema = self.tool.input_schema
        try:
            dialect = validators.validator_for(schema, default=Draft202012Validator)
            checker = validators.extend(dialect, _UNCHECKED)  # type: ignore[no-untyped-call]
            # An empty registry, since the default one would fetch a remote `$ref`.
            problem = best_match(checker(schema, registry=Registry()).iter_errors(arguments))
        except Exception as error:  # A malformed schema can fail in any way.
            cause = without_hidden(first_line(str(error)))
            raise ToolError(f"The server's schema for this tool is unusable: {cause}") from None
        if problem:
            place = ".".join(map(str, problem.absolute_path)) or "arguments"
            raise ToolError(without_hidden(first_line(f"`{place}`: {problem.message}.", 500)))


def _encoded(arguments: dict[str, Any]) -> str:
    try:
        encoded = orjson.dumps(arguments)
    except orjson.JSONEncodeError as error:
        raise ToolError(f"The arguments cannot be sent as JSON: {error}.") from None
    if len(encoded) > MAX_BYTES:
        raise ToolError(f"The arguments are over the limit of {MAX_BYTES >> 20} MiB.")
    return encoded.decode()

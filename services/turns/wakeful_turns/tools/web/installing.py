"""`packages.install`."""

import asyncio
from functools import partial
from typing import Any

from wakeful.sandbox import adopt
from wakeful.sections.tools import PackagesSettings
from wakeful_turns.tools.declaring import Arguments, Done, Permit, Plan, Scope, Tool, declared
from wakeful_turns.tools.web import placing, programs, wheels

FOLDER = ".packages"


class Install(Arguments):
    names: list[str] | str


INSTALL = declared("packages.install", Install)


def install_tool(settings: PackagesSettings) -> Tool:
    async def plan(scope: Scope, call: Install) -> Plan:
        wanted = wheels.requirements([call.names] if isinstance(call.names, str) else call.names)
        return Plan(
            "irreversible",
            f"Install {' '.join(wanted)}, with dependencies",
            {"names": wanted},
            taint=f"package:{','.join(map(wheels.name_of, wanted))}",
        )

    async def perform(scope: Scope, arguments: dict[str, Any], permit: Permit) -> Done:
        async with programs.staging(scope.workspace) as folder:
            site = await wheels.install(settings, arguments["names"], folder)
            installed = await asyncio.to_thread(wheels.installed, site)
            await placing.place(partial(adopt, scope.workspace, site, FOLDER))
        return Done(installed)

    return INSTALL.tool(plan, perform)

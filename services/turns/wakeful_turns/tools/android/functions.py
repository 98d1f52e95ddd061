"""The `device` functions, as tools."""

import asyncio
from collections.abc import Sequence
from typing import Any

from wakeful.sections.tools import AndroidSettings
from wakeful_turns.tools.android.actions import ACTIONS, BATCH, Action, Batch, Launch, unpack
from wakeful_turns.tools.android.device import Device
from wakeful_turns.tools.android.diffing import Looks
from wakeful_turns.tools.android.performing import perform
from wakeful_turns.tools.android.planning import Steps, bind
from wakeful_turns.tools.declaring import (
    Arguments,
    Done,
    Permit,
    Plan,
    Scope,
    Tool,
    ToolError,
    declared,
)

TAINT = "device:screen"


class Screen(Arguments):
    full: bool = False


SCREEN = declared("device.screen", Screen)


class Functions:
    def __init__(self, settings: AndroidSettings) -> None:
        self._settings = settings
        # No other session's action may come between a look and the action that relies on it.
        self._turn = asyncio.Lock()

    def tools(self) -> list[Tool]:
        return [
            SCREEN.tool(self._plan_look, self._look, private=True),
            *(each.tool(self._plan_one, self._act, private=True) for each in ACTIONS.values()),
            BATCH.tool(self._plan_batch, self._act, private=True),
        ]

    async def _plan_look(self, _scope: Scope, given: Screen) -> Plan:
        return Plan("read", "Read the device's screen", given.model_dump(), taint=TAINT)

    async def _look(self, scope: Scope, arguments: dict[str, Any], _permit: Permit) -> Done:
        async with self._turn:
            device = await Device.attached(self._settings)
            screen = await device.look()
            looks: Looks | None = scope.memory.pop(SCREEN.name, None)
            if looks is None or looks.serial != device.serial:
                looks = Looks(device.serial)
            text = await asyncio.to_thread(
                looks.see, screen, ancestors=self._settings.ancestors, full=arguments["full"]
            )
            # Only now, so that a cancelled look is never the base of a diff.
            scope.memory[SCREEN.name] = looks
            return Done(text)

    async def _plan_one(self, scope: Scope, action: Action) -> Plan:
        return await self._plan(scope, [(action, "")])

    async def _plan_batch(self, scope: Scope, batch: Batch) -> Plan:
        return await self._plan(scope, unpack(batch))

    async def _plan(self, scope: Scope, actions: Sequence[tuple[Action, str]]) -> Plan:
        looks: Looks | None = scope.memory.get(SCREEN.name)
        bound = await asyncio.to_thread(bind, actions, looks.last if looks else None)
        serial = looks.serial if looks else (await Device.attached(self._settings)).serial
        steps = Steps(serial=serial, steps=bound)
        reads = not all(isinstance(action, Launch) for action, _ in actions)
        arguments = steps.model_dump(mode="json", exclude_none=True)
        return Plan("irreversible", str(steps), arguments, taint=TAINT if reads else "")

    async def _act(self, _scope: Scope, arguments: dict[str, Any], _permit: Permit) -> Done:
        approved = Steps.model_validate(arguments)
        async with self._turn:
            device = await Device.attached(self._settings)
            if device.serial != approved.serial:
                raise ToolError("Refused: this was meant for another device.")
            await perform(device, approved.steps)
        return Done()

"""Plays a task's steps in a room, and gathers the evidence."""

import asyncio
import time
from collections.abc import Callable
from contextlib import aclosing

from wakeful.behavior import contents
from wakeful.journal.events import is_settled, kind_of
from wakeful.limits import is_repair_session
from wakeful_protos.gateway.v1 import operator_pb2 as api
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_protos.journal.v1.input_pb2 import Input
from wakeful_trials.entries import Cost
from wakeful_trials.evidence import Evidence
from wakeful_trials.plan import Step
from wakeful_trials.rooms.room import Room

_METER_SECONDS = 0.5
_REPAIR_SECONDS = 0.1


class Player:
    def __init__(self, room: Room, on_cost: Callable[[Cost], None]) -> None:
        self.evidence = Evidence()
        self._room = room
        self._on_cost = on_cost
        self._epoch = 0
        # Held while the journals are read, and while the room is down on purpose.
        self.undisturbed = asyncio.Lock()

    async def begin(self) -> None:
        active = await self._room.release()
        self._epoch, self.evidence.behavior_before = active.epoch, contents(active.release)

    async def play(self, steps: list[Step], halted: asyncio.Future[str]) -> bool:
        """Whether it got to the end. The cost is reported before each step, which may halt it."""
        for step in steps:
            for _ in range(step.times):
                await self._read()
                if halted.done():
                    return False
                await self._take(step)
        return True

    async def keep_metering(self) -> None:
        while True:
            await asyncio.sleep(_METER_SECONDS)
            await self._read()

    async def gather(self) -> None:
        """Whatever still runs is stopped first, so that the traces and the cost are whole."""
        client, evidence = self._room.client, self.evidence
        evidence.inputs = [await client.get_input(each.id) for each in evidence.inputs]
        async for session in client.sessions():
            evidence.workspaces[session.name] = self._room.home.workspaces / session.workspace
            if session.open_inputs:
                await client.stop_session(session.name)
        await self._read()
        for name in evidence.events:
            evidence.traces[name] = b"".join([part async for part in client.export(name)])
        evidence.behavior_after = contents((await self._room.release()).release)
        page = await client.call("ListActivations", api.ListActivationsRequest())
        evidence.activations = [each for each in page.activations[::-1] if each.epoch > self._epoch]
        for last in evidence.inputs[-1:]:
            asked = [e.seq for e in evidence.events[last.session] if e.HasField("model_requested")]
            if asked:
                request = api.GetModelRequestRequest(session=last.session, seq=asked[-1])
                evidence.last_request = (await client.call("GetModelRequest", request)).body

    async def _take(self, step: Step) -> None:
        room = self._room
        if step.say:
            said = await room.client.submit(step.say, session=step.session, source=step.source)
            self.evidence.inputs.append(said)
            if step.crash_at and await self._comes(step.crash_at, said):
                async with self.undisturbed:
                    await room.crash()
            await room.client.get_input(said.id, wait=True)
        elif step.restart:
            async with self.undisturbed:
                await room.restart()
        elif step.await_repair:
            await self._await_repair(time.monotonic() + step.await_repair)

    async def _comes(self, kind: str, said: Input) -> bool:
        """Whether an event of this kind comes before the input settles."""
        async with aclosing(self._room.client.watch(said.session, after_seq=said.seq - 1)) as items:
            async for item in items:
                if isinstance(item, Event):
                    if kind_of(item) == kind:
                        return True
                    if any(c.input_id == said.id and is_settled(c.state) for c in item.changes):
                        break
        return False

    async def _await_repair(self, deadline: float) -> None:
        """Until every repair has settled, if one begins by the deadline."""
        while True:
            client = self._room.client
            names = [s.name async for s in client.sessions() if is_repair_session(s.name)]
            briefs = [brief for name in names async for brief in client.inputs(name)]
            for brief in briefs:
                await client.get_input(brief.id, wait=True)
            if briefs or time.monotonic() > deadline:
                return
            await asyncio.sleep(_REPAIR_SECONDS)

    async def _read(self) -> None:
        async with self.undisturbed:
            client = self._room.client
            async for session in client.sessions():
                journal = self.evidence.events.setdefault(session.name, [])
                if session.last_seq > len(journal):
                    journal += [
                        e async for e in client.events(session.name, after_seq=len(journal))
                    ]
        self._on_cost(self.evidence.cost())

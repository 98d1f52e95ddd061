"""An installation under default settings, whose scripted model repairs as the test says."""

import asyncio
import inspect

from tests.fakes.provider import cells, reply, text_of
from tests.releases import agent
from tests.releases.operating import files_with
from tests.stack import PATIENCE, last_message
from wakeful_maintenance import repairs, service
from wakeful_protos.gateway.v1 import cases_pb2
from wakeful_protos.gateway.v1 import operator_pb2 as api

LEAVE = "await behavior.leave('It is right.')\nawait local.send('Left.')\nawait runtime.wait()"


def activating(files):
    return f"{agent.activating(files)}\nawait local.send('Mended.')\nawait runtime.wait()"


def repair_of(defect):
    return agent.example(defect, "repair")


def is_repair(request):
    return text_of(request["messages"][1]).startswith("[runtime: a repair")


class Scene:
    """A message that starts with `run:` is run as a cell. A repair runs `repair`, once."""

    def __init__(self, stack, monkeypatch):
        self.stack = stack
        self.repair = "await local.send('I give up.')\nawait runtime.wait()"
        self._rounds = asyncio.Condition()
        attend = repairs.attend

        async def attend_and_tell(means):
            await attend(means)
            async with self._rounds:
                self._rounds.notify_all()

        monkeypatch.setattr(repairs, "attend", attend_and_tell)
        monkeypatch.setattr(service, "ROUND_SECONDS", 0.03)
        monkeypatch.setattr(service, "REST_SECONDS", 0)

    async def start(self):
        await self.stack.start(self.answer)
        return self

    @property
    def client(self):
        return self.stack.client

    async def answer(self, request):
        if request["messages"][-1]["role"] == "tool":
            return reply("That failed.")
        if is_repair(request):
            answer = self.repair(request) if callable(self.repair) else self.repair
            answer = await answer if inspect.isawaitable(answer) else answer
            return cells(answer) if isinstance(answer, str) else answer
        _, runs, code = last_message(request).partition("\nrun:")
        return cells(code) if runs else reply("hello")

    @property
    def repair_requests(self):
        return [request for request in self.stack.provider.requests if is_repair(request)]

    @property
    def briefs(self):
        firsts = (request for request in self.repair_requests if len(request["messages"]) == 2)
        return list(map(last_message, firsts))

    async def publish(self, changes):
        """Changes to the default behavior, or the name of an example. Returns the release's id."""
        if isinstance(changes, str):
            files = agent.example(changes)
        else:
            files = {file.path: file.data.decode() for file in files_with(changes)}
        return (await agent.Agent(self.stack).publish(files)).release_id

    async def active(self):
        return await self.client.call("GetRelease", api.GetReleaseRequest())

    async def hear(self, text, source="discord.mention", session="channel"):
        return await self.stack.ask(text, source=source, session=session)

    async def flag(self, found, flag):
        await self.client.call("FlagInput", api.FlagInputRequest(input_id=found.id, flag=flag))

    async def cases(self):
        """Oldest first."""
        return (await self.client.call("ListCases", cases_pb2.ListCasesRequest())).cases[::-1]

    async def notices(self):
        listed = await self.client.call("ListNotices", api.ListNoticesRequest())
        return [notice.text for notice in reversed(listed.notices)]

    async def sql(self, query, *arguments):
        async with self.stack.sql() as connection:
            return await connection.fetch(query, *arguments)

    async def observed(self):
        """The cases, once maintenance has read every journal and acted on it."""
        unread = (
            "SELECT FROM sessions s LEFT JOIN cursors c "
            "ON c.session_id = s.id AND follower = 'maintenance' "
            "WHERE name IS NOT NULL AND last_seq > coalesce(seq, 0)"
        )
        async with asyncio.timeout(PATIENCE):
            await self._round()
            while await self.sql(unread):
                await self._round()
            # With two replicas, the third of these began after the reading.
            for _ in range(3):
                await self._round()
        return await self.cases()

    async def at_rest(self):
        """The same, once no repair is under way either."""
        async with asyncio.timeout(PATIENCE):
            while True:
                cases = await self.observed()
                if all(repair.HasField("end_time") for case in cases for repair in case.repairs):
                    return cases

    async def doze(self, monkeypatch):
        """From here on, only news in a journal gets maintenance to act."""
        monkeypatch.setattr(service, "REST_SECONDS", 3600)
        await self._round()

    async def _round(self):
        async with self._rounds:
            await self._rounds.wait()

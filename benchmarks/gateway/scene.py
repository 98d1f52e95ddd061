"""An installation in use: one long session, many short ones, and some of everything else."""

import asyncio
import base64
import itertools
from dataclasses import dataclass
from typing import Any

import aiohttp
import asyncpg
import orjson

from benchmarks.gateway.model import FAIL
from wakeful.notices import raise_notice

Json = dict[str, Any]

LONG = "main"
_TURNS_IN_A_SHORT_SESSION = 5
_CLIENTS = 4
_numbers = itertools.count()


def unique(stem: str) -> str:
    return f"{stem}-{next(_numbers)}"


def encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def message() -> str:
    return f"Is **{unique('parcel')}** on its way? " + "It was due to leave on Monday. " * 5


@dataclass
class Scene:
    http: aiohttp.ClientSession
    database: asyncpg.Connection
    turns: int = 0

    async def call(self, method: str, **request: Any) -> Json:
        async with self.http.post(f"/api/{method}", data=orjson.dumps(request)) as response:
            reply = orjson.loads(await response.read())
        if "error" in reply:
            raise RuntimeError(f"{method} failed: {reply['error']}")
        return reply

    async def say(self, text: str = "", session: str = LONG, **more: Any) -> Json:
        request = {"session": session, "text": text or message(), "wait": True, **more}
        return (await self.call("Submit", **request))["input"]

    async def settled(self, found: Json) -> Json:
        return (await self.call("GetInput", input_id=found["id"], wait=True))["input"]

    async def latest_input(self) -> Json:
        page = await self.call("ListInputs", session=LONG, newest_first=True, page_size=1)
        return page["inputs"][0]

    async def largest_case(self) -> Json:
        async with asyncio.timeout(10):
            while not (cases := (await self.call("ListCases"))["cases"]):
                await asyncio.sleep(0.1)
        return max(cases, key=lambda case: case["failure_count"])

    async def new_note(self, session: str = LONG) -> Json:
        return (await self.call("AddNote", session=session, text=message()))["note"]

    async def new_token(self) -> Json:
        return (await self.call("CreateToken", token=token()))["token"]

    async def new_schedule(self) -> Json:
        return (await self.call("CreateSchedule", **schedule()))["schedule"]

    async def new_notice(self) -> Json:
        await raise_notice(self.database, message(), session=LONG)
        return (await self.call("ListNotices"))["notices"][0]

    async def candidate(self) -> Json:
        """The active release, with one file changed."""
        active = await self.call("GetRelease")
        files = active["release"]["files"]
        edited = next(file for file in files if file["path"].endswith(".md"))
        edited["data"] = encoded(f"{base64.b64decode(edited['data']).decode()}{unique('Rule')}\n")
        return {"files": files, "base_epoch": active["epoch"], "summary": "One more rule"}

    async def grow_to(self, turns: int) -> None:
        """Half of the turns go to the long session."""
        more, self.turns = turns - self.turns, turns
        sessions = iter([unique("short") for _ in range(more // 2 // _TURNS_IN_A_SHORT_SESSION)])

        async def fill_long() -> None:
            for _ in range(more // 2):
                await self.say()

        async def fill_short() -> None:
            for session in sessions:
                for _ in range(_TURNS_IN_A_SHORT_SESSION - 1):
                    await self.say(session=session)
                await self.say(FAIL, session)
                await self.new_note(session)

        await asyncio.gather(fill_long(), *(fill_short() for _ in range(_CLIENTS)))
        for _ in range(max(more // 100, 1)):
            await asyncio.gather(self.new_schedule(), self.new_token(), self.new_notice())
        for _ in range(max(more // 300, 1)):
            await self.call("PublishRelease", **await self.candidate())


def token() -> Json:
    return {"name": unique("token"), "sessions": ["orders.*"]}


def schedule() -> Json:
    return {"session": LONG, "prompt": message(), "cron": "0 9 1 1 *", "timezone": "UTC"}

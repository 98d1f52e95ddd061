"""The scripted model, and the outside world that it pays."""

import asyncio
import itertools
import random
import re

from aiohttp import web

from tests.fakes.provider import Raw, cells, delta, error, prose, text_of

OUTAGES = {
    "429": error(429, "Slow down.", {"Retry-After": "1"}),
    "503": error(503, "Overloaded."),
    "cut": Raw([delta(role="assistant", content="Let me")], then="cut"),
    "garbage": Raw([b"data: {not json\n\n"], then="cut"),
}
_DROPPED_PAYMENTS = 0.05
_CELL = """\
import pathlib, time
try:
    pathlib.Path(f"ran.{mark}.{{time.time_ns()}}").write_text("x")
    disk = ""
except OSError:
    disk = "disk full, "
if url := {url!r}:
    print(await web.fetch(url, "POST"))
time.sleep({0})
await local.send(f"answer {number}, {{disk}}mark {mark}")
time.sleep({1})
await runtime.wait()"""


class World:
    """The model answers the newest question, and marks each cell that it writes with a number.

    It is careless: it asks for a payment again and again until it reads that it is settled. So a
    number that shows twice, or a payment that arrives twice, is the runtime's doing.
    """

    def __init__(self, site, seed):
        self.site = site
        # One of `OUTAGES`, while the provider is down.
        self.outage = None
        self._chance = random.Random(seed)
        self._marks = itertools.count(1)

    @property
    def payments(self):
        return [request.target.removeprefix("/pay/") for request in self.site.requests]

    async def answer(self, request):
        await asyncio.sleep(self._chance.uniform(0, 0.2))
        if self.outage:
            return OUTAGES[self.outage]
        told = "\n".join(text_of(m) for m in request["messages"] if m["role"] != "assistant")
        asked = re.findall(r"(question|invoice) (\S+)-(\d+)!", told)
        if not asked or not request.get("tools"):
            return prose("Nothing to add.")
        kind, session, number = max(asked, key=lambda found: int(found[2]))
        name, mark = f"{session}-{number}", next(self._marks)
        owed = kind == "invoice" and f"settled {name}!" not in told
        url = self.site.on(f"/pay/{name}", self._pay) if owed else ""
        pauses = [round(self._chance.uniform(0, 0.1), 3) for _ in range(2)]
        return cells(_CELL.format(*pauses, mark=mark, number=number, url=url))

    async def _pay(self, request):
        await asyncio.sleep(self._chance.uniform(0, 0.3))
        if self._chance.random() < _DROPPED_PAYMENTS and request.transport:
            request.transport.abort()
        return web.Response(text=f"settled {request.path.removeprefix('/pay/')}!")

"""The two ways in. Each gives JSON, and tries again until it has an answer."""

import asyncio
import json
import time
from contextlib import aclosing, suppress

import aiohttp

from wakeful import WakefulError
from wakeful.protojson import to_dict
from wakeful_protos.journal.v1.event_pb2 import Event

_PAUSE_SECONDS = 0.2
_LOST = (aiohttp.ClientError, TimeoutError, json.JSONDecodeError)


class Refused(Exception):
    pass


class OverHttp:
    """What a script would write from the API's documentation."""

    def __init__(self, http):
        self._http = http

    async def call(self, method, **request):
        while True:
            with suppress(*_LOST):
                async with self._http.post(f"/api/{method}", json=request) as response:
                    if response.status == 200:
                        return await response.json()
                    if response.status not in (429, 503, 504):
                        raise Refused(f"{method}: {await response.text()}")
            await asyncio.sleep(_PAUSE_SECONDS)

    async def submit(self, **request):
        return (await self.call("Submit", **request))["input"]

    async def settled(self, input_id):
        return (await self.call("GetInput", input_id=input_id, wait=True))["input"]

    async def watch(self, session):
        request = {"session": session, "after_seq": 0}
        while True:
            with suppress(*_LOST):
                async with self._http.post("/api/Watch", json=request) as response:
                    async for line in response.content:
                        if event := json.loads(line).get("event"):
                            request["after_seq"] = event["seq"]
                            yield event["seq"], event["hash"]
            await asyncio.sleep(_PAUSE_SECONDS)

    async def journal(self, session):
        events = []
        while True:
            page = await self.call(
                "ListEvents", session=session, after_seq=len(events), page_size=1000
            )
            events += page.get("events", [])
            if len(events) >= page.get("last_seq", 0):
                return events


class OverGrpc:
    """`wakeful.Client`, which should ride out faults by itself. `errors` has those it did not."""

    def __init__(self, client, errors):
        self._client = client
        self._errors = errors

    async def submit(self, **request):
        return await self._persist(lambda: self._client.submit(**request))

    async def settled(self, input_id):
        return await self._persist(lambda: self._client.get_input(input_id, wait=True))

    async def watch(self, session):
        seq = 0
        while True:
            try:
                async with aclosing(self._client.watch(session, after_seq=seq)) as items:
                    async for item in items:
                        if isinstance(item, Event):
                            yield (seq := item.seq), item.hash
            except WakefulError as error:
                await self._note(error)

    async def _persist(self, call):
        while True:
            try:
                return to_dict(await call())
            except WakefulError as error:
                await self._note(error)

    async def _note(self, error):
        self._errors.append({"time": time.time(), "code": error.code, "message": str(error)})
        await asyncio.sleep(_PAUSE_SECONDS)

"""Steady conversations, and a record of all that their clients were told."""

import asyncio
import itertools
import random
import time
from contextlib import aclosing, suppress

from tests.chaos.clients import Refused
from wakeful.tasks import in_background

_INPUTS_PER_SESSION = 100
_INVOICES, _REPEATS, _WAITS = 0.1, 0.2, 0.6


class Load:
    def __init__(self, plan, world, http, grpc):
        # Each has its session, its text and every answer about it.
        self.submissions = []
        # The number and hash of each event that a session's watcher got.
        self.watched = {}
        self.ending = False
        self.progressed = time.monotonic()
        self._plan = plan
        self._world = world
        self._http = http
        self._doors = (http, grpc)

    async def run(self):
        async with asyncio.TaskGroup() as talkers:
            for number in range(self._plan.sessions):
                talkers.create_task(self._talk(number))

    async def _talk(self, talker):
        """Every other talker uses gRPC, and every third is an outsider."""
        chance = random.Random(f"{self._plan.seed}.{talker}")
        door, source = self._doors[talker % 2], "partner" if talker % 3 == 2 else "operator"
        for round_ in itertools.count():
            if self.ending:
                return
            session = f"chaos{self._plan.seed}.{talker}.{round_}"
            seen = self.watched[session] = []
            async with in_background(self._watch(door, session, seen)):
                last_seq = await self._converse(door, session, source, chance)
                while not seen or seen[-1][0] < last_seq:
                    await asyncio.sleep(0.1)

    async def _watch(self, door, session, seen):
        async with aclosing(door.watch(session)) as events:
            async for event in events:
                seen.append(event)

    async def _converse(self, door, session, source, chance):
        """Returns the event that holds the last outcome."""
        sent = []
        for number in range(1, _INPUTS_PER_SESSION + 1):
            gap = chance.uniform(0, 2) * self._plan.sessions / self._plan.rate
            due = time.monotonic() + gap
            invoice = chance.random() < _INVOICES and source == "operator"
            text = f"{'invoice' if invoice else 'question'} {session}-{number}!"
            submission = {"session": session, "text": text, "told": []}
            self.submissions.append(submission)
            sent.append(submission)
            request = {"session": session, "source": source, "text": text, "request_id": text}
            wait, copies = chance.random() < _WAITS, 1 + (chance.random() < _REPEATS)
            answers = (door.submit(**request, wait=wait) for _ in range(copies))
            for found in await asyncio.gather(*answers):
                self._note(submission, found)
            if invoice:
                await self._see_through(door, submission)
            await asyncio.sleep(due - time.monotonic())
            if self.ending:
                break
        for submission in sent:
            await self._see_through(door, submission)
        return max(submission["told"][-1]["seq"] for submission in sent)

    async def _see_through(self, door, submission):
        while True:
            found = await door.settled(submission["told"][0]["id"])
            self._note(submission, found)
            if found.get("reason") not in ("approval", "unknown_effect"):
                return
            # An earlier try, whose answer was lost, may have been the decision.
            with suppress(Refused):
                await self._decide(found)

    async def _decide(self, held):
        """The operator approves whatever Wakeful does not say is a repeat."""
        effect = held["effect"]
        name = effect["proposal"]["destinations"][0]["url"].rpartition("/")[2]
        about, note = {"input_id": held["id"], "effect_key": effect["key"]}, f"settled {name}!"
        if held["reason"] == "unknown_effect":
            happened = name in self._world.payments
            await self._http.call("Resolve", **about, happened=happened, note=note)
        elif effect["basis"] == "BASIS_HELD_REPEAT":
            await self._http.call("Deny", **about, note=note)
        else:
            await self._http.call("Approve", **about)

    def _note(self, submission, found):
        self.progressed = time.monotonic()
        submission["told"].append(
            {
                "id": found["id"],
                "state": found["state"],
                "speech": [speech["text"] for speech in found.get("speech", [])],
                "seq": found["attempts"][-1]["changed_seq"],
            }
        )

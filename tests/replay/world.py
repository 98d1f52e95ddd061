"""A session's whole life in memory, under the real loop, with every choice made by chance.

It is quick enough for thousands of runs, which real services are not.
"""

import asyncio
import itertools
import json
from contextlib import suppress
from functools import partial

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from wakeful import links
from wakeful.errors import RefusedError
from wakeful.journal import events as journal
from wakeful.journal.admitting import admission_event
from wakeful.journal.attending import decision_event
from wakeful.journal.events import FAILED, NO_REPLY, QUEUED
from wakeful_protos.journal.v1 import effect_pb2 as fx
from wakeful_protos.journal.v1 import event_pb2 as pb
from wakeful_protos.journal.v1.attention_pb2 import Attention, Heed
from wakeful_protos.journal.v1.context_pb2 import Strategy
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_protos.journal.v1.message_pb2 import ROLE_ASSISTANT, Budgets, Message, ToolCall
from wakeful_turns.host import LiveHost
from wakeful_turns.loop import gate
from wakeful_turns.loop.cells import finished, speech
from wakeful_turns.loop.drivers import Drivers
from wakeful_turns.loop.fold import fold
from wakeful_turns.loop.outcomes import change
from wakeful_turns.loop.rules import Rules
from wakeful_turns.loop.run import Loop
from wakeful_turns.loop.state import State, clone
from wakeful_turns.replay.format import sha256
from wakeful_turns.replay.writing import TraceWriter
from wakeful_turns.setup import with_prompts

KEY = Ed25519PrivateKey.from_private_bytes(bytes(range(32)))
URLS = ["https://linked.example/", "https://composed.example/?secret"]
TEXTS = ["hello", "nul \0 and 🦉", '"quoted"\n\\', "long " * 400]
FIXED_TOKENS = Rules(with_prompts(Budgets())).fixed_tokens


class CrashError(Exception):
    pass


def chained(events):
    """Number and hash these events as the database would."""
    head = b""
    for seq, event in enumerate(events, 1):
        head = journal.link(head, seq, *map(sha256, journal.encode(event)))
        event.seq, event.hash = seq, head.hex()
        yield event


def trace_of(events, setups, *, compact=False, key=KEY):
    writer = TraceWriter(key, compact=compact)
    lines = [writer.start("main", len(events))]
    for event in chained(events):
        if writer.lacks_setup(event):
            lines.append(writer.setup(setups[event.setup_changed.setup_id]))
        lines.append(writer.event(event))
    return b"".join([*lines, writer.end()])


class World:
    """The journal, the operator, the clock, the model and the kernel. `unrest` is how often the
    operator steps in or the worker crashes, at each point where they can."""

    def __init__(self, chance, unrest=0.1):
        self.chance, self.unrest = chance, unrest
        self.events, self.setups, self.prompts, self.cells_run = [], {}, [], []
        self.truth = State()
        self.retryable, self.effects_run = [], []
        self.time = 1_800_000_000 * 10**6
        self.paused = self.kernel_alive = False
        self.numbers = itertools.count()
        self.loop = None

    def trace(self, **options):
        return trace_of(self.events, self.setups, **options)

    async def live(self, events):
        """Until the journal has about this many events. It may end in mid-turn."""
        while len(self.events) < events:
            self.operate()
            await self.work()
        return self

    async def settle(self):
        """Let a healthy worker finish whatever is left."""
        self.unrest, self.paused = 0, False
        await self.work()

    async def work(self):
        self.loop = self.loop or self.new_worker()
        try:
            await self.loop.catch_up()
            await self.loop.run()
            while await self.loop.catch_up():
                await self.loop.run()
        except CrashError:
            self.loop, self.kernel_alive, self.paused = None, False, False

    def new_setup(self):
        pick = self.chance.choice
        budgets = Budgets(
            context_tokens=pick([FIXED_TOKENS + 1000, 32_000]),
            steps=pick([1, 4, 50]),
            seconds=pick([3, 3600]),
            tokens=pick([2000, 10**6]),
            messages=2,
            model_tries=3,
        )
        setup = with_prompts(budgets)
        setup.strategy = pick(Strategy.values())
        if self.happens():
            setup.hold_reason, setup.hold_detail = "no_model", "Set one."
        return setup

    def new_worker(self):
        rules = Rules(setup := self.new_setup())
        self.setups[rules.id] = setup
        host = LiveHost(
            lambda state: rules,
            lambda state: self.kernel_alive,
            lambda: self.paused,
            lambda: self.loop.state.seq,
            lambda *_: None,
        )
        checkpoints = [n for n, event in enumerate(self.events) if event.HasField("compacted")]
        return Loop(State(max(checkpoints, default=0)), Drivers(self, self, self, self, host))

    def happens(self):
        return self.chance.random() < self.unrest

    def write(self, event):
        for ended in event.changes:
            if ended.state in (FAILED, NO_REPLY):
                self.retryable.append(self.truth.find(ended.input_id).admitted)
        self.events.append(clone(event))
        fold(self.truth, self.events[-1])

    def operate(self):
        """One thing that admission could accept now."""
        truth, pick = self.truth, self.chance.choice
        held = [item for inputs in truth.held.values() for item in inputs.values()]
        open_inputs = [
            *truth.running.values(),
            *truth.queued.values(),
            *truth.undecided.values(),
            *held,
        ]
        spent = [item for item in held if item.hold_reason in journal.BUDGET_HOLDS]
        asking = [item for item in held if item.hold_reason in ("approval", "unknown_effect")]
        match pick(
            ["submit"] * 6 + ["cancel", "retry", "continue", "stop", "reset", "pause", "aside"]
        ):
            case _ if truth.standing.stopped and pick([True, False]):
                freed = truth.held.get(journal.STOPPED_HOLD, {}).values()
                event = Event(session_resumed={}, changes=[change(item, QUEUED) for item in freed])
            case _ if truth.undecided and pick([True, True, False]):
                attention = Attention(heed=pick(Heed.values()[1:]), reason="why")
                event = decision_event(next(iter(truth.undecided.values())).admitted, attention)
            case "aside":
                event = pick([Event(relayed={"text": pick(TEXTS)}), Event(input_flagged={})])
            case _ if asking and pick([True, False]):
                item = pick(asking)
                verdicts = [fx.VERDICT_HAPPENED, fx.VERDICT_DID_NOT_HAPPEN]
                if item.hold_reason == journal.APPROVAL_HOLD:
                    verdicts = [fx.VERDICT_APPROVED] * 2 + [fx.VERDICT_DENIED]
                decided = pb.EffectDecided(key=item.effect.key, verdict=pick(verdicts))
                freed = [change(one, QUEUED) for one in asking if one.effect == item.effect]
                event = Event(effect_decided=decided, changes=freed)
            case "cancel" if open_inputs:
                item = pick(open_inputs)
                approving = truth.held.get(journal.APPROVAL_HOLD, {}).values()
                others = [one for one in approving if one is not item and one.effect == item.effect]
                changes = [change(item, FAILED, "cancelled"), *(change(o, QUEUED) for o in others)]
                event = Event(input_cancelled={}, changes=changes)
            case "retry" if self.retryable:
                again = clone(self.retryable.pop())
                again.attempt += 1
                again.awaits_attention = False
                event = admission_event(again)
            case "continue" if spent:
                event = Event(input_continued={}, changes=[change(pick(spent), QUEUED)])
            case "stop" if not truth.standing.stopped:
                event = Event(session_stopped={})
            case "reset":
                ended = [change(item, FAILED, "cancelled") for item in open_inputs if item.shown]
                event = Event(session_reset={"workspace": pick(["", "clean"])}, changes=ended)
            case "pause":
                self.paused = not self.paused
                return
            case _:
                taint = pick(["", "", "webhook"])
                admitted = pb.InputAdmitted(
                    input_id=f"in{next(self.numbers)}",
                    attempt=1,
                    text=pick(TEXTS),
                    source=taint or "operator",
                    taint=taint,
                    awaits_attention=bool(taint),
                    addressed=pick([True, True, False]),
                )
                event = admission_event(admitted)
        self.write(journal.stamp(event, self.now(0) + self.chance.randint(-(10**6), 10**6)))

    def disturb(self):
        if self.happens():
            self.operate()
        if self.happens() and self.chance.random() < 0.5:
            raise CrashError

    async def take_time(self):
        """The worker may hear of news while it acts, or only when it next commits."""
        self.disturb()
        if self.chance.random() < 0.5:
            await self.loop.catch_up()
            await asyncio.sleep(0)
            await asyncio.sleep(0)

    async def read(self, after_seq):
        return [clone(event) for event in self.events[after_seq:]]

    async def append(self, after_seq, events):
        self.disturb()
        if missed := await self.read(after_seq):
            return missed
        for event in events:
            self.write(event)
        self.disturb()
        return []

    def now(self, seq):
        self.time += self.chance.choice([0, 1, 300_000])
        return self.time

    async def sleep(self, until_micros):
        await self.take_time()
        self.time = max(self.time, until_micros)

    async def answer(self, request):
        self.prompts.append((request.prompt.setup, list(request.prompt.entries)))
        await self.take_time()
        pick = self.chance.choice
        if self.happens():
            reason = pick(["provider_error", "provider_auth", "context_too_long"])
            failed = pb.ModelFailed(reason=reason, transient=reason == "provider_error", jitter=7)
            return Event(model_failed=failed, diagnostics=pb.Diagnostics(raw=pick(TEXTS)))
        if request.purpose:
            change = {"facts": {str(next(self.numbers)): pick([None, *TEXTS])}}
            text = pick([json.dumps(change)] * 5 + ["", *TEXTS])
            return Event(model_responded={"message": Message(role=ROLE_ASSISTANT, text=text)})
        arguments = [json.dumps({"code": pick(TEXTS)})] * 5 + ['{"code": ']
        calls = [
            ToolCall(id=f"call{next(self.numbers)}", name="python", arguments=pick(arguments))
            for _ in range(pick([0, 1, 1, 1, 3]))
        ]
        message = Message(role=ROLE_ASSISTANT, text=pick(["", *TEXTS]), calls=calls)
        response = pb.ModelResponded(message=message, cut_short=not calls and self.happens())
        return Event(model_responded=response, diagnostics=pb.Diagnostics(duration_ms=5))

    def turn_ended(self):
        pass

    async def perform(self, approved):
        return await self.make(approved.effect)

    async def make(self, effect):
        self.effects_run.append(effect)
        await self.take_time()
        pick, rules = self.chance.choice, Rules(with_prompts(Budgets()))
        error = pick(["", "", "It failed."])
        result = gate.result_of(effect, rules, error=error, known=pick([True] * 3 + [not error]))
        result.effect_finished.links = links.digests(URLS[:1], 1)
        return result

    async def act(self, record):
        """Whether the cell may go on."""
        pick = self.chance.choice
        proposal = fx.Proposal(
            tool="tool",
            arguments_json=pick(["{}", '{"a": 1}']),
            effect_class=pick([fx.EFFECT_CLASS_READ, fx.EFFECT_CLASS_IRREVERSIBLE]),
            destinations=[fx.Destination(url=pick(URLS), listed=pick([True, False]))],
            bare=True,
            granted=pick([True, True, False]),
            reads=pick(["", "", "", "web:page"]),
        )
        judged = await record(partial(gate.judge, proposal=proposal))
        if judged.HasField("effect_held"):
            return False
        # As in the real kernel, a call that is under way is never broken off.
        call = asyncio.create_task(self.make_and_record(judged.effect_started.effect, record))
        try:
            return await asyncio.shield(call)
        finally:
            await call

    async def make_and_record(self, effect, record):
        result = await self.make(effect)
        await record(lambda state, rules: clone(result))
        return result.effect_finished.status != pb.EFFECT_STATUS_UNKNOWN

    async def run(self, cell, record):
        self.cells_run.append(cell.key)
        self.kernel_alive = not self.happens()
        pick = self.chance.choice
        for _ in range(pick([0, 1, 1, 2])):
            await self.take_time()
            with suppress(RefusedError):
                await record(partial(speech, text=pick(TEXTS), files=[]))
                if self.chance.random() < 0.4 and not await self.act(record):
                    return finished(pb.CELL_STATUS_HELD, "held")
        await self.take_time()
        status = pick([pb.CELL_STATUS_OK] * 3 + [pb.CELL_STATUS_ERROR])
        waits = status == pb.CELL_STATUS_OK and pick([True, False])
        return Event(cell_finished=pb.CellFinished(status=status, text=pick(TEXTS), waits=waits))

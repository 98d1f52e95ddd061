"""Makes a session's calls to the world: plan, gate, intent, call, result."""

import asyncio
import json
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from wakeful import links
from wakeful.journal.working import patiently
from wakeful.sandbox import CallRefused, CellEnded
from wakeful.text import Redactor, first_line, visible, well_formed
from wakeful_protos.journal.v1 import effect_pb2 as fx
from wakeful_protos.journal.v1 import event_pb2 as pb
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_turns import results
from wakeful_turns.loop import gate
from wakeful_turns.loop.drivers import Record
from wakeful_turns.loop.rules import Rules
from wakeful_turns.loop.state import State, clone
from wakeful_turns.permissions import Permissions, Policy
from wakeful_turns.tools.declaring import (
    Done,
    OutcomeUnknownError,
    Permit,
    Plan,
    Scope,
    Tool,
    ToolError,
)

log = logging.getLogger("wakeful.turns")

# In characters. Each input that is held for a call stores it.
_LARGEST_CALL = 1 << 20
_LONGEST_ERROR = 2000
_LONGEST_SUMMARY = 500
_LONGEST_STORED_VALUE = 64 << 10
_LINKS_PER_RESULT = 1500


@dataclass
class LiveEffects:
    tools: Mapping[str, Tool]
    permissions: Permissions
    rules: Rules
    redact: Redactor
    private: bool
    memory: dict[str, Any]
    session: str
    state: Callable[[], State]
    adopt_release: Callable[[str], Awaitable[None]]
    # The deadline of the call under way, if it is one that is safe to break off.
    _breakable: asyncio.Timeout | None = None

    def give_up(self) -> None:
        if self._breakable and not self._breakable.expired():
            self._breakable.reschedule(0)

    async def call(self, name: str, given: dict[str, Any], workspace: Path, record: Record) -> Any:
        """For a cell. Raises `CellEnded`, with what to tell the model, if the call is held."""
        scope = self._scope(workspace)
        plan = await self.tools[name].plan(scope, given)
        policy = await patiently(self.permissions.policy)
        judged = await record(partial(gate.judge, proposal=self._proposal(name, plan, policy)))
        if judged.HasField("effect_held"):
            summary = judged.effect_held.effect.proposal.summary
            raise CellEnded(self.rules.text("result.approval", summary=summary))

        effect = judged.effect_started.effect
        result, value = await self._make(effect, scope, policy)
        await record(lambda state, rules: clone(result))
        if result.effect_finished.status == pb.EFFECT_STATUS_UNKNOWN:
            summary = effect.proposal.summary
            raise CellEnded(self.rules.text("result.unknown_effect", summary=summary))
        if result.effect_finished.status == pb.EFFECT_STATUS_FAILED:
            raise ToolError(result.effect_finished.error)
        return value

    async def perform(self, approved: gate.Approved, workspace: Path) -> Event:
        """Make exactly the stored call. Its result goes to the model, as no cell waits for it."""
        effect, rules = approved.effect, self.rules
        policy = await patiently(self.permissions.policy)
        result, value = await self._make(effect, self._scope(workspace), policy)
        if result.effect_finished.status == pb.EFFECT_STATUS_DONE:
            text = _as_text(value)
            shown = rules.shorten(text, approved.output_tokens, "shortened.output")
            saved = "" if shown is text else await self.save(workspace, effect.key, text)
            result.effect_finished.told = rules.text(
                "effect.approved",
                summary=effect.proposal.summary,
                arguments=first_line(effect.proposal.arguments_json),
                saved=saved,
                value=shown,
            )
        return result

    def _scope(self, workspace: Path) -> Scope:
        return Scope(self.private, workspace, self.memory, self.session, self.state())

    def _proposal(self, name: str, plan: Plan, policy: Policy) -> fx.Proposal:
        arguments = json.dumps(plan.arguments, sort_keys=True, ensure_ascii=False)
        if len(arguments) > _LARGEST_CALL:
            raise ToolError(f"The call is over the limit of {_LARGEST_CALL:,} characters.")
        return fx.Proposal(
            tool=name,
            arguments_json=well_formed(arguments),
            summary=visible(first_line(self.redact(plan.summary), _LONGEST_SUMMARY)),
            effect_class=fx.EffectClass.Value(f"EFFECT_CLASS_{plan.effect.upper()}"),
            destinations=[
                *(self._destination(url, policy) for url in dict.fromkeys(plan.urls)),
                *(fx.Destination(url=_source(text)) for text in plan.unclear_urls),
            ],
            bare=plan.bare,
            granted=self.private and policy.grants(name),
            reads=_source(plan.taint),
            review=plan.review,
        )

    def _destination(self, url: str, policy: Policy) -> fx.Destination:
        return fx.Destination(
            url=url,
            host=links.host_of(url),
            listed=policy.lists(url),
            has_credential=self.private and policy.has_credential(url),
        )

    async def _make(self, effect: fx.Effect, scope: Scope, policy: Policy) -> tuple[Event, Any]:
        """The ledger's result, and the value. Whatever goes wrong, there is a result."""
        proposal, started = effect.proposal, time.monotonic()
        confined, approved = effect.basis == fx.BASIS_LISTED_HOST, effect.basis == fx.BASIS_APPROVAL
        permit = Permit(confined, policy.lists, approved)
        done, value, error, known = Done(), None, "", True
        try:
            done = await self._perform(proposal, scope, permit)
            value = self.redact.in_json(done.value)
            if done.activated:
                await self.adopt_release(done.activated)
        except (ToolError, CallRefused, OutcomeUnknownError) as failure:
            error, known = (
                str(failure) or "It failed.",
                not isinstance(failure, OutcomeUnknownError),
            )
        except Exception as failure:
            log.exception("The tool %s failed", proposal.tool)
            error, known = f"The tool failed with {type(failure).__name__}.", False

        error = well_formed(self.redact(error))[:_LONGEST_ERROR]
        result = gate.result_of(effect, self.rules, error=error, known=known)
        result.taint.extend(map(_source, done.taint))
        result.effect_finished.links = links.digests(done.links, _LINKS_PER_RESULT)
        result.diagnostics.duration_ms = round((time.monotonic() - started) * 1000)
        if proposal.effect_class == fx.EFFECT_CLASS_IRREVERSIBLE and not error:
            result.diagnostics.raw = _as_text(value)[:_LONGEST_STORED_VALUE]
        return result, value

    async def _perform(self, proposal: fx.Proposal, scope: Scope, permit: Permit) -> Done:
        if proposal.tool not in self.tools:
            raise ToolError(f"{proposal.tool} is no longer configured.")
        call = self.tools[proposal.tool].perform(scope, json.loads(proposal.arguments_json), permit)
        if proposal.effect_class == fx.EFFECT_CLASS_IRREVERSIBLE:
            return await call
        try:
            async with asyncio.timeout(None) as self._breakable:
                return await call
        except TimeoutError:
            raise ToolError("It was broken off.") from None
        finally:
            self._breakable = None

    async def save(self, workspace: Path, key: str, text: str) -> str:
        """Keep a result that is too long for the model. Returns the words that say where."""
        try:
            path = await asyncio.to_thread(results.save, workspace, key, text)
        except CallRefused:
            return ""
        return self.rules.text("effect.saved", path=path)


def _source(name: str) -> str:
    return visible(first_line(name))


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

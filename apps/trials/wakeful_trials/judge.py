"""The optional model judge. It can fail a run that passed its checks, and never the reverse."""

import re
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from importlib.resources import files

import orjson

from wakeful.errors import UnavailableError
from wakeful.sections.spend import SpendSettings
from wakeful.settings import ModelSettings
from wakeful.text import Redactor, first_line, well_formed
from wakeful_protos.journal.v1.message_pb2 import Setup
from wakeful_trials.entries import Cost
from wakeful_trials.evidence import Evidence, cost_of
from wakeful_trials.room_settings import by_section
from wakeful_trials.routes import Route
from wakeful_turns.context import Preamble, Prompt, user_entry
from wakeful_turns.model import Models, use_route
from wakeful_turns.spend.prices import tariff_for

_VERDICT = re.compile(r"^\W*verdict\W+(pass|fail)\W*$", re.IGNORECASE | re.MULTILINE)
_LONGEST_PART = 20_000


@dataclass(frozen=True)
class Judgement:
    # None if the answer holds no verdict.
    passed: bool | None
    first_line: str
    cost: Cost


class Judge:
    def __init__(self, route: ModelSettings, spend: SpendSettings) -> None:
        redact = Redactor([route.api_key.get_secret_value()])
        self._route = route
        self._models = Models(redact)
        self._tariff = tariff_for(spend, route.base_url, route.name)
        self._setup = Setup(system_prompt=(files("wakeful_trials") / "judge.md").read_text())
        use_route(self._setup, route, redact)

    async def aclose(self) -> None:
        await self._models.aclose()

    async def of(self, task: str, work: str, reply: str) -> Judgement:
        parts = {"task": task, "work": work, "reply": reply}
        # As JSON, so that what the agent wrote cannot pose as another part.
        text = orjson.dumps({name: _ends_of(part) for name, part in parts.items()}).decode()
        prompt = Prompt(Preamble(self._setup), [user_entry(text)])
        event = await self._models.complete(self._route, prompt, None)
        if event.HasField("model_failed"):
            raise UnavailableError(f"The judge did not answer. {event.model_failed.detail}")
        usage = event.model_responded.usage
        if self._tariff:
            usage.cost_micro_usd, usage.priced = self._tariff(usage), True
        answer = event.model_responded.message.text
        verdicts = _VERDICT.findall(answer.lower())
        passed = verdicts[-1] == "pass" if verdicts else None
        return Judgement(passed, first_line(answer, 80), cost_of(usage))

    async def of_run(self, evidence: Evidence) -> Judgement:
        task = "\n\n".join(each.text for each in evidence.inputs)
        work = "\n\n".join(f">>> {cell.code}\n{cell.output}" for cell in evidence.cells)
        return await self.of(task, work, evidence.reply)


@asynccontextmanager
async def judge_on(route: Route) -> AsyncIterator[Judge]:
    async with route.served() as served:
        sections = by_section(served)
        settings = ModelSettings.model_validate(sections["model"] | {"api_key": route.key})
        async with aclosing(Judge(settings, SpendSettings(**sections["spend"]))) as judge:
            yield judge


def _ends_of(text: str) -> str:
    half = _LONGEST_PART // 2
    return well_formed(text if len(text) <= _LONGEST_PART else f"{text[:half]}\n…\n{text[-half:]}")

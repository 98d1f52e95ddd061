"""The optional model judge. It can fail a run that passed its checks, and never the reverse."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.resources import files

import orjson

from wakeful.errors import UnavailableError
from wakeful.settings import ModelSettings
from wakeful.spend_settings import SpendSettings
from wakeful.text import Redactor, well_formed
from wakeful_protos.journal.v1.message_pb2 import ROLE_USER, Message, Setup
from wakeful_trials.entries import Cost
from wakeful_trials.evidence import Evidence, cost_of
from wakeful_trials.room_settings import by_section
from wakeful_trials.routes import Route
from wakeful_turns.context import Entry, Prompt
from wakeful_turns.model import ChatModel, provider_of, request_parameters
from wakeful_turns.spend.prices import tariff_for

_VERDICT = re.compile(r"^\W*verdict\W+(pass|fail)\W*$", re.IGNORECASE | re.MULTILINE)
_LONGEST_PART = 20_000


class Judge:
    def __init__(self, model: ChatModel, route: ModelSettings, spend: SpendSettings) -> None:
        self._model = model
        self._tariff = tariff_for(spend, route.base_url, route.name)
        self._setup = Setup(
            system_prompt=(files("wakeful_trials") / "judge.md").read_text(),
            tools_json="[]",
            parameters_json=orjson.dumps(request_parameters(route)).decode(),
            provider=provider_of(route),
        )

    async def passes(self, task: str, work: str, reply: str) -> tuple[bool, Cost]:
        """An answer that holds no verdict is no pass."""
        parts = {"task": task, "work": work, "reply": reply}
        # As JSON, so that what the agent wrote cannot pose as another part.
        text = orjson.dumps({name: _ends_of(part) for name, part in parts.items()}).decode()
        prompt = Prompt(self._setup, [Entry(Message(role=ROLE_USER, text=text))])
        event = await self._model.complete(prompt, None)
        if event.HasField("model_failed"):
            raise UnavailableError(f"The judge did not answer. {event.model_failed.detail}")
        usage = event.model_responded.usage
        if self._tariff:
            usage.cost_micro_usd, usage.priced = self._tariff(usage), True
        verdicts = _VERDICT.findall(event.model_responded.message.text.lower())
        return verdicts[-1:] == ["pass"], cost_of(usage)

    async def passes_run(self, evidence: Evidence) -> tuple[bool, Cost]:
        task = "\n\n".join(each.text for each in evidence.inputs)
        work = "\n\n".join(f">>> {cell.code}\n{cell.output}" for cell in evidence.cells)
        return await self.passes(task, work, evidence.reply)


@asynccontextmanager
async def judge_on(route: Route) -> AsyncIterator[Judge]:
    async with route.served() as served:
        sections = by_section(served)
        settings = ModelSettings.model_validate(sections["model"] | {"api_key": route.key})
        model = ChatModel(settings, Redactor([route.key]))
        try:
            yield Judge(model, settings, SpendSettings.model_validate(sections["spend"]))
        finally:
            await model.close()


def _ends_of(text: str) -> str:
    half = _LONGEST_PART // 2
    return well_formed(text if len(text) <= _LONGEST_PART else f"{text[:half]}\n…\n{text[-half:]}")

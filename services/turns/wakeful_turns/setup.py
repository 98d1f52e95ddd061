"""This worker's `Setup`: its prompts and settings, as the journal records them."""

import json
import tomllib
from collections.abc import Sequence

from wakeful.sections.tools import Mount
from wakeful.settings import ModelSettings, Settings
from wakeful_protos.journal.v1 import context_pb2
from wakeful_protos.journal.v1.message_pb2 import Budgets, Setup, Template
from wakeful_turns import loop
from wakeful_turns.behavior import NO_BEHAVIOR, Behavior
from wakeful_turns.loop.cells import TOOL
from wakeful_turns.model import use_route
from wakeful_turns.prompts import SITUATION, read

TOOLS = [
    {
        "name": TOOL,
        "description": "Run a cell of Python in your kernel.",
        "parameters": {
            "type": "object",
            "properties": {"code": {"type": "string"}},
            "required": ["code"],
        },
    }
]

_STRATEGIES = {
    "truncate": context_pb2.STRATEGY_UNSPECIFIED,
    "summarize": context_pb2.STRATEGY_SUMMARIZE,
    "state": context_pb2.STRATEGY_STATE,
}

NO_MODEL = "No model is configured. Run `wakeful setup`, or set model.base_url and model.name."


def with_prompts(budgets: Budgets, situation: str = "", behavior: str = "") -> Setup:
    """A setup with this version's texts and tools, and no route."""
    texts = tomllib.loads(read("context.toml") + read("texts.toml"))
    return Setup(
        loop_version=loop.VERSION,
        system_prompt=read("system.md").format(
            cell_seconds=budgets.cell_millis / 1000, situation=situation, behavior=behavior
        ),
        situation=situation,
        behavior=behavior,
        templates=[
            Template(name=f"{group}.{name}", text=text)
            for group, members in texts.items()
            for name, text in members.items()
        ],
        tools_json=json.dumps(TOOLS),
        budgets=budgets,
    )


def _situation(tools: Sequence[str], mounts: Sequence[Mount]) -> str:
    """Only the groups are named, so a tool costs no tokens until it is looked up."""
    groups = dict.fromkeys(name.rpartition(".")[0] for name in tools)
    named = ", ".join(SITUATION["group"].get(group, f"`{group}`") for group in groups)
    lines = [SITUATION["tools"].format(groups=named)] if groups else []
    lines += [
        SITUATION["writable" if mount.writable else "readable"].format(path=mount.path)
        for mount in mounts
    ]
    return "".join(lines)


def build_setup(
    settings: Settings,
    route: ModelSettings,
    sandbox_fault: str,
    tools: Sequence[str] = (),
    mounts: Sequence[Mount] = (),
    behavior: Behavior = NO_BEHAVIOR,
    *,
    shared: bool = False,
) -> Setup:
    """`tools` are the names of the ones that only this kind of session has."""
    turns = settings.turns
    budgets = Budgets(
        # Any request may have to go to any of these.
        context_tokens=min(each.context_tokens for each in (route, *route.fallbacks)),
        steps=turns.max_steps,
        seconds=turns.max_seconds,
        tokens=turns.max_tokens,
        micro_usd=round(settings.spend.turn_usd * 10**6),
        messages=turns.max_messages,
        model_tries=route.tries,
        cell_millis=round(turns.cell_seconds * 1000),
    )
    situation = SITUATION["shared"] if shared else _situation(tools, mounts)
    setup = with_prompts(budgets, situation, behavior.prompt)
    setup.release_id = behavior.release_id
    setup.strategy = _STRATEGIES[settings.context.strategy]
    setup.vision = route.vision
    setup.cell_taint.extend(f"mount:{mount.path}" for mount in mounts if not mount.trusted)
    if not route.configured:
        setup.hold_reason, setup.hold_detail = "no_model", NO_MODEL
        return setup
    use_route(setup, route, settings.redact)
    for fallback in route.fallbacks:
        use_route(setup.fallbacks.add(), fallback, settings.redact)
    if route.summary:
        use_route(setup.summary_route, route.summary, settings.redact)
        setup.summary_request_tokens = route.summary.context_tokens
    if sandbox_fault:
        setup.hold_reason, setup.hold_detail = "no_sandbox", sandbox_fault
    return setup

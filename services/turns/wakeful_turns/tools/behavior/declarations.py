"""The calls, as `help(behavior)` shows them."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from wakeful.errors import WakefulError
from wakeful.limits import MAX_NOTE_LENGTH
from wakeful_turns.tools.declaring import (
    A,
    Arguments,
    Done,
    EffectClass,
    Permit,
    Plan,
    Scope,
    Signature,
    Tool,
    ToolError,
)

Perform = Callable[[Scope, dict[str, Any], Permit], Awaitable[Done]]


class Activate(Arguments):
    summary: Annotated[str, Field(min_length=1, max_length=MAX_NOTE_LENGTH)]


class Leave(Arguments):
    reason: Annotated[str, Field(min_length=1, max_length=MAX_NOTE_LENGTH)]


class Decisions(Arguments):
    limit: Annotated[int, Field(gt=0, le=500)] = 30


class Evidence(Arguments):
    input_id: str = ""


DRAFT = Signature(
    "behavior.draft",
    Arguments,
    """Start here. Return a `pathlib.Path`: a fresh, writable copy of your behavior. Call it once;
    another call starts again, and moves your edits to `behavior-draft.old`.

    `hooks/attention.py` is the attention policy: it decides which messages wake you.
    Its `Event` has `source`, `text`, `addressed`, `session`, `sender`, `author` and `from_bot`.
    `CONTRACT.md` says what it must do. There are also `checks/`, `skills/` and `soul.md`.

    1. Read it, beside what it has decided:
        draft = await behavior.draft()
        for file in [draft / "CONTRACT.md", *draft.glob("[hc]*/*.py")]:
            print("#", file.name, file.read_text(), sep="\\n")
        print("Decisions:", await behavior.decisions())
    2. Fix the code, and add a pytest check that fails without your fix, in a NEW file:
        (draft / "checks/test_mentions.py").write_text('''
        from hooks.attention import attention
        from wakeful_runtime import Event
        def test_a_mention_wakes():
            assert attention(Event(source="discord.mention", text="Hi")).action == "wake"
        ''')
    3. `print(await behavior.activate("What was wrong, and the fix."))`

    The operator is asked first if you change the soul, the contract, an existing check, or a
    skill outside a repair, or if this session has read outside content.""",
)
CHECK = Signature(
    "behavior.check",
    Arguments,
    """Return the gate's verdict on the draft, as text, and change nothing. Old checks and the
    operator's flags must still hold, a new check must fail first, and recent real messages must
    fare no worse: ignoring a message that the hook fails on is no repair.""",
)
ACTIVATE = Signature(
    "behavior.activate",
    Activate,
    """Put the draft through the gate, and make it live in every session. Raises with the verdict
    if it is refused. `summary` tells the operator what was wrong and what you changed.""",
)
LEAVE = Signature(
    "behavior.leave",
    Leave,
    "Record that you have looked, and that nothing should change, and why.",
)
DECISIONS = Signature(
    "behavior.decisions",
    Decisions,
    """Return the hook's latest decisions, newest first, as dicts with `input_id`, `source`,
    `addressed`, `decision`, `reason`, any `fault`, and `should` if the operator flagged it.
    They hold no one's words, so they are not outside content.""",
)
EVIDENCE = Signature(
    "behavior.evidence",
    Evidence,
    """Return a list of dicts with the `text` and `traceback` of one message or, with no id, of a
    repair's failures. That is outside content: once you have read it, your change waits for the
    operator. Try the code and `behavior.decisions` first.""",
)
REQUEST_REPAIR = Signature(
    "behavior.request_repair",
    Arguments,
    """Hand the operator's message of this turn, word for word, to a repair in a fresh session.
    Use it when this session has read outside content, since that repair can go live unaided.
    The operator is told how it ends.""",
)


def tool(
    signature: Signature[A], plan: Callable[[Scope, A], Awaitable[Plan]], perform: Perform
) -> Tool:
    async def performing(scope: Scope, arguments: dict[str, Any], permit: Permit) -> Done:
        try:
            return await perform(scope, arguments, permit)
        except WakefulError as error:
            raise ToolError(str(error)) from None

    made = signature.tool(plan, performing, private=True)
    return replace(made, function=replace(made.function, returns_path=signature is DRAFT))


def planned(effect: EffectClass, summary: str) -> Callable[[Scope, Arguments], Awaitable[Plan]]:
    """For a call that needs no thought before it is made."""

    async def plan(scope: Scope, arguments: Arguments) -> Plan:
        return Plan(effect, summary, arguments.model_dump())

    return plan

"""An input's state in plain words, and what the operator can do about it."""

from collections.abc import Iterator, Mapping

from wakeful.journal import events
from wakeful.text import first_line, visible
from wakeful_cli import calls
from wakeful_cli.invocation import command
from wakeful_protos.journal.v1.event_pb2 import StateChange
from wakeful_protos.journal.v1.input_pb2 import Input

_RAISE_THE_CAP = ["restart"]


def state(of: Input | StateChange) -> str:
    return events.describe(of.state, of.reason)


def explain(of: Input | StateChange) -> str:
    """Empty if the reply says it all."""
    if of.state == events.REPLIED:
        # Models often add a word such as "Done." after they have spoken.
        return of.unsent and f"(not sent: {first_line(of.unsent, 60)})"
    if of.HasField("effect"):
        text = f"{state(of)}:\n{calls.describe(of.effect)}"
        if of.reason == events.UNKNOWN_HOLD:
            text += f"\n{visible(of.detail)}"
    else:
        text = f"{state(of)}: {of.detail}" if of.detail else state(of)
    if of.unsent:
        text += f"\nThe model wrote this, but did not send it:\n{_quoted(of.unsent)}"
    return text


def remedies(of: Input | StateChange, input_id: str, session: str) -> list[list[str]]:
    """The arguments of each command that would help."""
    if of.state != events.HELD:
        return [["retry", input_id]] if of.retryable else []
    if of.reason in events.BUDGET_HOLDS:
        # A new turn is no help against a cap on the day. A budget's detail names its setting.
        return [_RAISE_THE_CAP if "spend.daily_" in of.detail else ["continue", input_id]]
    return {
        events.APPROVAL_HOLD: [["approve", input_id], ["deny", input_id]],
        events.UNKNOWN_HOLD: [
            ["resolve", input_id, "--happened"],
            ["resolve", input_id, "--did-not-happen"],
        ],
        events.STOPPED_HOLD: [["session", "resume", session]],
        "no_model": [["setup"]],
        "no_sandbox": [["doctor"]],
    }.get(of.reason, [])


def next_steps(remedies: list[list[str]], separator: str = "\n  ") -> str:
    steps = [command(*each) for each in remedies]
    if remedies == [_RAISE_THE_CAP]:
        steps = [f"raise the cap, and run `{steps[0]}`", "wait for the next day (UTC)"]
    return "Next: " + f"{separator}or: ".join(steps)


def advice_on_holds(latest: Mapping[str, Input | StateChange], session: str) -> Iterator[str]:
    """What frees the held ones among these inputs. A command that frees many is given once."""
    given = set()
    for input_id, of in latest.items():
        helping = remedies(of, input_id, session) if of.state == events.HELD else []
        if helping and (command_line := tuple(helping[0])) not in given:
            given.add(command_line)
            heading = f"{input_id} is {state(of)}"
            call = visible(of.effect.proposal.summary)
            yield f"{heading}: {call or of.detail}\n{next_steps(helping)}"


def _quoted(text: str) -> str:
    return "\n".join(f"  | {line}" for line in text.splitlines())

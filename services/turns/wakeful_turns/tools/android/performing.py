"""Carries out approved steps, looking at the screen before each."""

import asyncio
import time
from collections.abc import Sequence

from wakeful_turns.tools.android.actions import Key, Launch, Swipe, Tap, Type
from wakeful_turns.tools.android.device import Device
from wakeful_turns.tools.android.planning import Step
from wakeful_turns.tools.android.targets import TargetError, labelled, spot
from wakeful_turns.tools.android.tree import Node
from wakeful_turns.tools.declaring import OutcomeUnknownError, ToolError

# No action starts later than this.
BATCH_SECONDS = 180
# The waits before each look for a later action's target, whose screen may be slow to come.
PAUSES = (0.0, 0.5, 1.5)

# From and to, as fractions of a node. They keep clear of the system's gestures at the edges.
_STROKES = {
    "up": ((0.5, 0.75), (0.5, 0.25)),
    "down": ((0.5, 0.25), (0.5, 0.75)),
    "left": ((0.8, 0.5), (0.2, 0.5)),
    "right": ((0.2, 0.5), (0.8, 0.5)),
}


async def perform(device: Device, steps: Sequence[Step]) -> None:
    deadline = time.monotonic() + BATCH_SECONDS
    for done, step in enumerate(steps):
        try:
            if time.monotonic() > deadline:
                raise ToolError(f"The batch has run for more than {BATCH_SECONDS} seconds.")
            if isinstance(step.action, Launch):
                await device.launch(step.action.package)
            else:
                screen, node = await (_follow(device, step) if done else _begin(device, steps))
                await _act(device, step, screen, node)
        except TargetError as error:
            refusal = f"Refused: {error}. Look at the screen again."
            raise ToolError(refusal + _progress(done, len(steps))) from None
        except (ToolError, OutcomeUnknownError) as error:
            raise type(error)(f"{error}{_progress(done, len(steps))}") from None


def _progress(done: int, total: int) -> str:
    if total == 1:
        return ""
    finished = {0: "None before it was", 1: "Action 1 was"}.get(done, f"Actions 1 to {done} were")
    return f" The batch stopped at action {done + 1} of {total}. {finished} done."


async def _begin(device: Device, steps: Sequence[Step]) -> tuple[Node, Node]:
    """Checks every target, since later a change could not be told from the batch's own work."""
    screen = await device.look()
    _check_app(screen, steps[0])
    nodes = []
    for number, step in enumerate(steps, start=1):
        try:
            target = step.target
            nodes.append(await asyncio.to_thread(target.unchanged, screen) if target else screen)
        except TargetError:
            if number == 1:
                raise
            raise TargetError(f"the target of action {number} has changed") from None
    return screen, nodes[0]


async def _follow(device: Device, step: Step) -> tuple[Node, Node]:
    for pause in PAUSES:
        await asyncio.sleep(pause)
        screen = await device.look()
        try:
            return screen, await asyncio.to_thread(_find, screen, step)
        except TargetError as error:
            missing = error
    raise missing


def _find(screen: Node, step: Step) -> Node:
    _check_app(screen, step)
    if step.label is not None:
        return labelled(screen, step.label, field=isinstance(step.action, Type))
    return step.target.followed(screen) if step.target else screen


def _check_app(screen: Node, step: Step) -> None:
    if screen.app != step.app:
        raise TargetError("another app is in front")


async def _act(device: Device, step: Step, screen: Node, node: Node) -> None:
    match step.action:
        case Tap():
            await device.tap(spot(screen, node))
        case Type(text=text):
            if "focused" not in node.state:
                await _focus(device, screen, node)
            await device.type(text)
        case Swipe(direction=direction):
            start, end = _STROKES[direction]
            await device.swipe(node.bounds.at(*start), node.bounds.at(*end))
        case Key(name=name):
            await device.press(name)


async def _focus(device: Device, screen: Node, field: Node) -> None:
    """Keys go wherever the focus is, so the tap alone is not relied on."""

    def identity(node: Node) -> object:
        return node.app, node.kind, node.name, node.text, set(node.state) - {"focused"}

    await device.tap(spot(screen, field))
    try:
        nodes = (await device.look()).walk()
        if not any("focused" in n.state and identity(n) == identity(field) for n in nodes):
            raise ToolError("It did not take the focus.")
    except ToolError as error:
        raise ToolError(f"The field was tapped, but nothing was typed. {error}") from None

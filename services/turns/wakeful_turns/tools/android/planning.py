"""Binds actions to the screen that the model last saw, for the operator to approve."""

from collections.abc import Sequence

from pydantic import BaseModel

from wakeful_turns.tools.android.actions import Action, Key, Launch, Swipe, Tap, Type
from wakeful_turns.tools.android.rendering import quoted, token
from wakeful_turns.tools.android.targets import Target, TargetError, labelled
from wakeful_turns.tools.android.tree import Node
from wakeful_turns.tools.declaring import ToolError

MAX_LABEL = 500
_NAVIGATION = ("back", "home", "recents")


class Step(BaseModel):
    """With neither `target` nor `label`, an action is aimed at the app's whole screen."""

    action: Action
    # The app that must be in front.
    app: str
    target: Target | None = None
    # The text of a node on a screen that nobody has seen yet.
    label: str | None = None

    def __str__(self) -> str:
        aim = str(self.target or "the screen")
        if self.label is not None:
            aim = f"whatever then reads {quoted(self.label)}"
        match self.action:
            case Launch(package=package):
                return f"launch {package}"
            case Tap():
                what = f"tap {aim}"
            case Type(text=text):
                what = f"type {quoted(text)} into {aim}"
            case Swipe(direction=direction):
                what = f"swipe {direction} on {aim}"
            case Key(name=name):
                what = f"press {name} on {aim}"
        return f"{what} in {token(self.app)}"


class Steps(BaseModel):
    """All that performing needs, so that another process can do it days later."""

    serial: str
    steps: list[Step]

    def __str__(self) -> str:
        if len(self.steps) == 1:
            return f"On {token(self.serial)}: {self.steps[0]}"
        numbered = (f"({number}) {step}" for number, step in enumerate(self.steps, start=1))
        return f"On {token(self.serial)}: {'; '.join(numbered)}"


def bind(actions: Sequence[tuple[Action, str]], seen: Node | None) -> list[Step]:
    """`actions` holds each action and the app that it names, if any."""
    steps: list[Step] = []
    app = seen.app if seen else ""
    for action, named_app in actions:
        if isinstance(action, Launch):
            app, seen = action.package, None
            steps.append(Step(action=action, app=app))
        elif steps:
            app = named_app or app
            steps.append(_later(action, app, seen))
        elif seen:
            steps.append(_first(action, seen))
        else:
            raise ToolError("Call `device.screen()` first: an action is bound to what you saw.")
    return steps


def _first(action: Tap | Type | Swipe | Key, seen: Node) -> Step:
    if not isinstance(action, Key):
        return _aimed(action, seen)
    if action.name in _NAVIGATION:
        return Step(action=action, app=seen.app)
    focused = next((node for node in seen.walk() if "focused" in node.state), seen)
    return Step(action=action, app=seen.app, target=Target.of(focused, seen))


def _later(action: Tap | Type | Swipe | Key, app: str, seen: Node | None) -> Step:
    if isinstance(action, Key) or (isinstance(action, Swipe) and action.node == 0):
        return Step(action=action, app=app)
    if isinstance(action.node, str):
        if not 0 < len(action.node) <= MAX_LABEL:
            raise ToolError(f"The text of a node must have 1 to {MAX_LABEL} characters.")
        return Step(action=action, app=app, label=action.node)
    if seen is None:
        raise ToolError("After a launch, give a node by its text and not by its number.")
    return _aimed(action, seen)


def _aimed(action: Tap | Type | Swipe, seen: Node) -> Step:
    typing = isinstance(action, Type)
    node: Node | None
    if isinstance(action.node, str):
        try:
            node = labelled(seen, action.node, field=typing)
        except TargetError as error:
            raise ToolError(f"On the last screen, {error}. Give the node's number.") from None
    else:
        node = next((each for each in seen.walk() if each.id == action.node), None)
    if node is None:
        raise ToolError(f"The last screen has no node #{action.node}.")
    if typing and "edit" not in node.state:
        raise ToolError(f"Node #{node.id} is not a text field.")
    return Step(action=action, app=seen.app, target=Target.of(node, seen))

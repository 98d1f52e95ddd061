"""The actions as the model asks for them."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from wakeful_turns.tools.declaring import Arguments, Signature, ToolError, declared

MAX_ACTIONS = 20
# Even at its longest when quoted, this fits the 4 KiB that older devices take in one request.
MAX_TYPED = 400
PACKAGE = r"^[A-Za-z][A-Za-z0-9_]*(\.[A-Za-z][A-Za-z0-9_]*)*$"


def _typable(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        raise ValueError("adb can type only printable ASCII; for a new line, press `enter`")
    return text


Package = Annotated[str, Field(pattern=PACKAGE, max_length=255)]


class Tap(Arguments):
    node: int | str


class Type(Arguments):
    node: int | str
    text: Annotated[str, Field(min_length=1, max_length=MAX_TYPED), AfterValidator(_typable)]


class Swipe(Arguments):
    direction: Literal["up", "down", "left", "right"]
    node: int | str = 0


class Key(Arguments):
    name: Literal["back", "home", "recents", "enter", "tab", "backspace"]


class Launch(Arguments):
    package: Package


class Batch(Arguments):
    actions: Annotated[list[dict[str, Any]], Field(min_length=1, max_length=MAX_ACTIONS)]


class _Envelope(Arguments, extra="ignore"):
    do: Literal["tap", "type", "swipe", "key", "launch"]
    app: Package = ""


Action = Tap | Type | Swipe | Key | Launch

ACTIONS: dict[str, Signature[Any]] = {
    "tap": declared("device.tap", Tap),
    "type": declared("device.type", Type, longest=MAX_TYPED),
    "swipe": declared("device.swipe", Swipe),
    "key": declared("device.key", Key),
    "launch": declared("device.launch", Launch),
}

BATCH = declared("device.batch", Batch, most=MAX_ACTIONS)


def unpack(batch: Batch) -> list[tuple[Action, str]]:
    """Each action, and the app that it names, if any."""
    actions = []
    for number, given in enumerate(batch.actions, start=1):
        try:
            envelope = Signature("", _Envelope, "").check(given)
            rest = {key: given[key] for key in given.keys() - _Envelope.model_fields.keys()}
            actions.append((ACTIONS[envelope.do].check(rest), envelope.app))
        except ToolError as error:
            raise ToolError(f"Action {number}: {error}") from None
    return actions

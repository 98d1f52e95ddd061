"""The actions as the model asks for them."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from wakeful_turns.tools.declaring import Arguments, Signature, ToolError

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
    "tap": Signature(
        "device.tap",
        Tap,
        "Tap a node of the last `device.screen()`, given by its number or its exact text.",
    ),
    "type": Signature(
        "device.type",
        Type,
        f"Focus a text field, and type up to {MAX_TYPED} ASCII characters at its cursor.",
    ),
    "swipe": Signature(
        "device.swipe",
        Swipe,
        "Move a finger across a node, or across the screen. `up` shows what lies further down.",
    ),
    "key": Signature("device.key", Key, "Press a key."),
    "launch": Signature("device.launch", Launch, "Open an app, such as `com.android.settings`."),
}

BATCH = Signature(
    "device.batch",
    Batch,
    f"""Do up to {MAX_ACTIONS} actions in order, with one approval.

    Each is `do`, the name of a `device` function, and that function's arguments:
    [{{"do": "type", "node": 7, "text": "Hi"}}, {{"do": "tap", "node": "Send"}}]

    Give a node that you have seen by its number. Give one on a later screen by its exact text,
    and add "app" with the package if a tap or key leads to another app.
    The batch stops at the first action whose target has changed, and says which were done.
    """,
)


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

"""A screen as a tree, read from the untrusted XML of `uiautomator dump`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, NoReturn
from xml.parsers import expat

from wakeful_turns.tools.declaring import ToolError

MAX_DUMP_BYTES = 4 << 20
MAX_NODES = 10_000
MAX_DEPTH = 200

_BOUNDS = re.compile(r"\[(-?\d{1,9}),(-?\d{1,9})\]\[(-?\d{1,9}),(-?\d{1,9})\]")
_FLAGS = {
    "clickable": "tap",
    "scrollable": "scroll",
    "password": "password",
    "selected": "selected",
    "focused": "focused",
}
_CONTROLS = {"tap", "edit", "checked", "unchecked"}


class Bounds(NamedTuple):
    left: int = 0
    top: int = 0
    right: int = 0
    bottom: int = 0

    def at(self, across: float, down: float) -> tuple[int, int]:
        """The point at these fractions of its width and height."""
        return (
            self.left + int((self.right - self.left) * across),
            self.top + int((self.bottom - self.top) * down),
        )

    def holds(self, x: int, y: int) -> bool:
        return self.left <= x < self.right and self.top <= y < self.bottom


@dataclass(eq=False)
class Node:
    app: str
    kind: str
    # The last part of its resource id.
    name: str = ""
    text: str = ""
    description: str = ""
    hint: str = ""
    state: tuple[str, ...] = ()
    bounds: Bounds = field(default_factory=Bounds)
    children: list["Node"] = field(default_factory=list)
    parent: "Node | None" = field(default=None, repr=False)
    # What the model calls it. The screen itself is 0.
    id: int = 0

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.text, self.description, self.hint)))

    @property
    def is_control(self) -> bool:
        return not _CONTROLS.isdisjoint(self.state)

    @cached_property
    def words(self) -> tuple[str, ...]:
        """Its labels and those of its descendants."""
        return (*self.labels, *(word for child in self.children for word in child.words))

    @cached_property
    def captions(self) -> tuple[str, ...]:
        """Its words, without those of the controls inside it."""
        passive = (child for child in self.children if not child.is_control)
        return (*self.labels, *(word for child in passive for word in child.captions))

    def walk(self) -> Iterator["Node"]:
        """Itself and its descendants, from back to front."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += reversed(node.children)

    def ancestors(self) -> Iterator["Node"]:
        """The nearest first."""
        node = self
        while node.parent:
            yield (node := node.parent)


def parse(dump: bytes) -> Node:
    """The screen, without the nodes that only lay others out."""
    windows = _read(dump)
    if not windows:
        _refuse("it is empty")
    screen = Node(windows[0].app, "Screen", bounds=windows[0].bounds, children=windows)
    _compact(screen)
    for node in screen.walk():
        for child in node.children:
            child.parent = node
    return screen


def _read(dump: bytes) -> list[Node]:
    if len(dump) > MAX_DUMP_BYTES:
        _refuse(f"it is larger than {MAX_DUMP_BYTES >> 20} MiB")
    # The children of each open element.
    levels: list[list[Node]] = [[]]
    count = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal count
        count += 1
        if count > MAX_NODES or len(levels) > MAX_DEPTH:
            _refuse(f"it has more than {MAX_NODES:,} nodes or {MAX_DEPTH} levels")
        siblings = levels[-1]
        if tag == "node":
            siblings.append(_node(attributes))
        levels.append(siblings[-1].children if tag == "node" else siblings)

    parser = expat.ParserCreate("utf-8")
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: levels.pop()
    # Only a document type can declare entities.
    parser.StartDoctypeDeclHandler = lambda *_: _refuse("it declares a document type")
    try:
        parser.Parse(dump, True)
    except expat.ExpatError:
        _refuse("it is not well-formed XML")
    return levels[0]


def _node(attributes: dict[str, str]) -> Node:
    kind = attributes.get("class", "").rpartition(".")[2] or "View"
    state = [flag for name, flag in _FLAGS.items() if attributes.get(name) == "true"]
    if kind.endswith(("EditText", "AutoCompleteTextView")):
        state.append("edit")
    if attributes.get("checkable") == "true":
        state.append("checked" if attributes.get("checked") == "true" else "unchecked")
    if attributes.get("enabled") == "false":
        state.append("disabled")
    text = attributes.get("text", "")
    bounds = _BOUNDS.fullmatch(attributes.get("bounds", ""))
    return Node(
        app=attributes.get("package", ""),
        kind=kind,
        name=attributes.get("resource-id", "").rpartition("/")[2],
        text="*" * len(text) if "password" in state else text,
        description=attributes.get("content-desc", ""),
        hint=attributes.get("hint", ""),
        state=tuple(state),
        bounds=Bounds(*map(int, bounds.groups())) if bounds else Bounds(),
    )


def _compact(node: Node) -> None:
    """A layout stays only where it sets a group apart, such as one row of a list."""
    kept = []
    for child in node.children:
        _compact(child)
        kept += [child] if _tells(child) or len(child.children) > 1 else child.children
    node.children = kept[0].children if len(kept) == 1 and not _tells(kept[0]) else kept


def _tells(node: Node) -> bool:
    is_icon = node.name and "Image" in node.kind
    has_area = node.bounds.holds(node.bounds.left, node.bounds.top)
    return has_area and bool(node.labels or node.state or is_icon)


def _refuse(reason: str) -> NoReturn:
    raise ToolError(f"The screen cannot be read: {reason}.")

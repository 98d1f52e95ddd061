"""What an action is aimed at, in a form that outlives the process, and how it is found again."""

import hashlib
from functools import cache

from pydantic import BaseModel

from wakeful_turns.tools.android.rendering import kind_and_name, quoted
from wakeful_turns.tools.android.tree import Bounds, Node
from wakeful_turns.tools.declaring import ToolError

_SHOWN_CHARACTERS = 120
# Where to try a tap, as fractions of a node's width and height.
_SPOTS = [(across, down) for down in (0.5, 0.2, 0.8) for across in (0.5, 0.2, 0.8)]


class TargetError(ToolError):
    """The screen does not show what the action was meant for. The message quotes none of it."""


class Words(BaseModel, frozen=True):
    """Text of any length: its start for the operator, and a hash that binds all of it."""

    start: str
    sha256: str

    @classmethod
    def of(cls, words: tuple[str, ...]) -> "Words":
        text = " | ".join(words)
        start = text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "…"
        return cls(start=start, sha256=hashlib.sha256("\0".join(words).encode()).hexdigest())


class Target(BaseModel, frozen=True):
    """A node as the model last saw it."""

    node: int
    app: str
    kind: str
    name: str
    text: Words
    # The nearest other text: whose "Delete" it is, or what an "OK" agrees to.
    beside: Words
    state: tuple[str, ...]
    bounds: Bounds
    # Whether the screen had others like it, as the rows of a list do.
    has_twins: bool = False

    @classmethod
    def of(cls, node: Node, screen: Node) -> "Target":
        target = cls(
            node=node.id,
            app=node.app,
            kind=node.kind,
            name=node.name,
            text=Words.of(node.words),
            beside=Words.of(_surroundings(node).captions),
            state=node.state,
            bounds=node.bounds,
        )
        return target.model_copy(update={"has_twins": len(target._alike(screen)) > 1})

    def __str__(self) -> str:
        parts = [kind_and_name(self.kind, self.name)]
        if self.text.start:
            parts.append(quoted(self.text.start))
        parts += [f"({flag})" for flag in self.state if flag in ("checked", "unchecked")]
        if self.node and self.beside.start and self.beside != self.text:
            parts.append(f"beside {quoted(self.beside.start)}")
        return " ".join(parts)

    def unchanged(self, screen: Node) -> Node:
        """The node that is exactly as it was seen."""
        same = [n for n in self._alike(screen) if (n.bounds, n.state) == (self.bounds, self.state)]
        return _only([n for n in self._beside_the_same(same) if Words.of(n.words) == self.text])

    def followed(self, screen: Node) -> Node:
        """The same node after a batch's own actions, which may move, focus or enable it."""
        nodes = self._alike(screen)
        if self.has_twins or len(nodes) > 1:
            nodes = self._beside_the_same(nodes)
        if len(nodes) > 1:
            nodes = [node for node in nodes if node.bounds == self.bounds]
        return _only(nodes)

    def _alike(self, screen: Node) -> list[Node]:
        # What a list or the screen itself shows is no part of what it is.
        is_container = self.node == 0 or "scroll" in self.state
        return [
            node
            for node in screen.walk()
            if (node.app, node.kind, node.name) == (self.app, self.kind, self.name)
            and ("checked" in node.state) == ("checked" in self.state)
            and (is_container or Words.of(node.words) == self.text)
        ]

    def _beside_the_same(self, nodes: list[Node]) -> list[Node]:
        # Thousands of twins may share their surroundings.
        is_same = cache(lambda around: Words.of(around.captions) == self.beside)
        return [node for node in nodes if is_same(_surroundings(node))]


def labelled(screen: Node, label: str, *, field: bool) -> Node:
    """The one node, or the one text field, that has exactly this text, description or hint."""
    found = {n for n in screen.walk() if label in n.labels and (not field or "edit" in n.state)}
    # A button and the text on it often say the same.
    found -= {ancestor for node in found for ancestor in node.ancestors()}
    if len(found) != 1:
        raise TargetError(f"{len(found)} {'fields' if field else 'nodes'} have that text")
    return found.pop()


def spot(screen: Node, node: Node) -> tuple[int, int]:
    """A point where a tap reaches `node`, and no control inside it or in front of it."""
    if "disabled" in node.state:
        raise TargetError("its target is disabled")
    nodes = list(screen.walk())
    in_front = [other.bounds for other in nodes[nodes.index(node) + 1 :] if other.is_control]
    for fractions in _SPOTS:
        point = node.bounds.at(*fractions)
        if screen.bounds.holds(*point) and not any(other.holds(*point) for other in in_front):
            return point
    raise TargetError("its target is covered by another control, or off the screen")


def _surroundings(node: Node) -> Node:
    """The nearest ancestor that has something else to say, or else the node."""
    telling = (each for each in node.ancestors() if each.captions not in ((), node.captions))
    return next(telling, node)


def _only(nodes: list[Node]) -> Node:
    if len(nodes) != 1:
        raise TargetError("its target has changed")
    return nodes[0]

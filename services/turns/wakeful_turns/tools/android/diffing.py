"""What changed between two looks at the screen."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from difflib import SequenceMatcher
from itertools import count

from wakeful_turns.tools.android.rendering import heading, line, lines, render
from wakeful_turns.tools.android.tree import Node

UNCHANGED = "No change."

# What makes a node the same as an earlier sibling of its kind and name, from sure to likely.
_LIKENESSES: tuple[Callable[[Node], Hashable], ...] = (
    lambda node: (node.words, node.bounds),
    lambda node: node.words,
    lambda node: node.bounds,
)


class Looks:
    """One session's looks at one device. A node keeps its id, and no id is given out twice."""

    def __init__(self, serial: str) -> None:
        self.serial = serial
        self.last: Node | None = None
        self._ids = count(1)

    def see(self, screen: Node, *, ancestors: int, full: bool = False) -> str:
        """The diff against the last look, or the whole screen if that is shorter."""
        last, self.last = self.last, screen
        if last is None or last.app != screen.app:
            self._identify([], screen.children)
            return render(screen)
        self._identify(last.children, screen.children)
        if full:
            return render(screen)
        changes = "\n".join(_changes(last, screen, ancestors))
        return min(render(screen), changes, key=len) if changes else UNCHANGED

    def _identify(self, old: list[Node], new: list[Node]) -> None:
        earlier = _pair(old, new)
        for node in new:
            was = earlier.get(node)
            node.id = was.id if was else next(self._ids)
            self._identify(was.children if was else [], node.children)


def _pair(old: list[Node], new: list[Node]) -> dict[Node, Node]:
    """For each new sibling, the old one that it continues."""
    pairs: dict[Node, Node] = {}

    def unpaired(likeness: Callable[[Node], Hashable]) -> list[tuple[list[Node], list[Node]]]:
        alike: dict[Hashable, tuple[list[Node], list[Node]]]
        alike = defaultdict(lambda: ([], []))
        paired = {*pairs, *pairs.values()}
        for side, nodes in enumerate((new, old)):
            for node in nodes:
                if node not in paired:
                    alike[node.kind, node.name, likeness(node)][side].append(node)
        return list(alike.values())

    for likeness in _LIKENESSES:
        for now, before in unpaired(likeness):
            pairs.update(zip(now, before, strict=False))
    # One that changed in both words and place is known only if it has no peers, as rows have.
    peers = Counter((node.kind, node.name) for node in (*old, *new))
    for now, before in unpaired(lambda _: None):
        if now and before and peers[now[0].kind, now[0].name] == 2:
            pairs[now[0]] = before[0]
    return pairs


def _changes(old: Node, new: Node, ancestors: int) -> Iterator[str]:
    """The changes among these nodes' children, then those further down."""
    stayed = _in_order(old.children, new.children)
    here = [f"- {heading(child)}" for child in old.children if child.id not in stayed]
    unchanged = []
    place = f"first in #{new.id}"
    for child in new.children:
        if child.id not in stayed:
            here += [f"+ {place}: {line(child)}", *_descendants(child)]
        elif line(child) != line(stayed[child.id]):
            here += [f"~ {line(child)}", *_descendants(child)]
        else:
            unchanged.append(child)
        place = f"after #{child.id}"
    if here and ancestors:
        path = [new, *new.ancestors()][:ancestors]
        yield "in " + " > ".join(map(heading, reversed(path)))
    yield from here
    for child in unchanged:
        yield from _changes(stayed[child.id], child, ancestors)


def _in_order(old: list[Node], new: list[Node]) -> dict[int, Node]:
    """The old siblings that are still there and have not moved, by id."""
    matcher = SequenceMatcher(None, [n.id for n in old], [n.id for n in new], autojunk=False)
    runs = (old[start : start + size] for start, _, size in matcher.get_matching_blocks())
    return {node.id: node for run in runs for node in run}


def _descendants(node: Node) -> Iterator[str]:
    for child in node.children:
        yield from lines(child, "   ")

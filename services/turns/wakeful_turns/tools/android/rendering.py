"""A screen as text: one line for each node, indented by depth."""

import re
from collections.abc import Iterator

from wakeful.text import visible
from wakeful_turns.tools.android.tree import Node

_PLAIN = re.compile(r"[A-Za-z0-9_.-]+")


def render(screen: Node) -> str:
    return "\n".join(lines(screen))


def lines(node: Node, indent: str = "") -> Iterator[str]:
    yield indent + line(node)
    for child in node.children:
        yield from lines(child, indent + " ")


def line(node: Node) -> str:
    parts = [heading(node)]
    if node.parent is None or node.app != node.parent.app:
        parts.append(f"app={token(node.app)}")
    labels = {"": node.text, "desc=": node.description, "hint=": node.hint}
    parts += [key + quoted(label) for key, label in labels.items() if label]
    return " ".join([*parts, *node.state])


def heading(node: Node) -> str:
    return f"#{node.id} {kind_and_name(node.kind, node.name)}"


def kind_and_name(kind: str, name: str) -> str:
    return f"{token(kind)}:{token(name)}" if name else token(kind)


def token(text: str) -> str:
    """An app chooses its class names and ids too, so these are quoted unless they are plain."""
    return text if _PLAIN.fullmatch(text) else quoted(text)


def quoted(text: str) -> str:
    """A Python string literal that is on one line and hides nothing."""
    text = text.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{visible(text)}"'

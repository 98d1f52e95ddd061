"""The model's reasoning, kept in the fields that it came in, since servers want those back."""

from typing import Any

from wakeful_protos.turns.v1.turns_pb2 import PROGRESS_KIND_REASONING
from wakeful_turns.model.scrubbing import Field, OnFragment, Scrubber
from wakeful_turns.model.wire import as_object, as_objects, as_text

_TEXT_KEYS = ("reasoning_content", "reasoning")
_KEYS = frozenset({*_TEXT_KEYS, "reasoning_details", "extra_content"})
# The kinds of OpenRouter's `reasoning_details` that come in fragments, and where their text is.
_DETAIL_TEXT_KEYS = {"reasoning.text": "text", "reasoning.summary": "summary"}


class Reasoning:
    def __init__(self, scrub: Scrubber, on_fragment: OnFragment | None) -> None:
        self._scrub = scrub
        self._on_fragment = on_fragment
        self._texts: dict[str, Field] = {}
        self._details: list[tuple[dict[str, Any], list[str]]] = []
        self._extra_content: dict[str, Any] = {}

    def add(self, delta: dict[str, Any]) -> int:
        """Returns how many characters the delta added."""
        if _KEYS.isdisjoint(delta):
            return 0
        added = 0
        for key in _TEXT_KEYS:
            if fragment := as_text(delta.get(key)):
                self._text(key).add(fragment)
                added += len(fragment)
        for detail in as_objects(delta.get("reasoning_details")):
            added += self._add_detail(detail)
        extra_content = as_object(delta.get("extra_content"))
        if extra_content and extra_content != self._extra_content:
            self._extra_content = extra_content
            added += len(repr(extra_content))
        return added

    def _text(self, key: str) -> Field:
        if key not in self._texts:
            # A server that fills both fields says the same in each, so only the first is shown.
            on_fragment = None if self._texts else self._on_fragment
            self._texts[key] = Field(PROGRESS_KIND_REASONING, self._scrub, on_fragment)
        return self._texts[key]

    def _add_detail(self, detail: dict[str, Any]) -> int:
        text_key = _text_key(detail)
        added = 0
        if not (text_key and self._details and _continues(self._details[-1][0], detail)):
            self._details.append(({}, []))
            added += len("{}")
        fields, fragments = self._details[-1]
        for key, value in detail.items():
            if key == text_key:
                fragments.append(as_text(value))
                added += len(fragments[-1])
            elif key not in fields or (value and not fields[key]):
                fields[key] = value
                added += len(key) + len(repr(value))
        return added

    def finish(self) -> dict[str, Any]:
        """The fields to send back with the message."""
        if not (self._texts or self._details or self._extra_content):
            return {}
        extras: dict[str, Any] = {key: text.finish() for key, text in self._texts.items()}
        if self._details:
            extras["reasoning_details"] = [
                fields | {_text_key(fields): "".join(fragments)} if fragments else fields
                for fields, fragments in self._details
            ]
        if self._extra_content:
            extras["extra_content"] = self._extra_content
        return as_object(self._scrub.value(extras))


def _text_key(detail: dict[str, Any]) -> str:
    return _DETAIL_TEXT_KEYS.get(as_text(detail.get("type")), "")


def _continues(earlier: dict[str, Any], detail: dict[str, Any]) -> bool:
    """A signature covers the text before it, so nothing may be added to that."""
    same_block = all(earlier.get(key) == detail.get(key) for key in ("type", "index"))
    return same_block and not earlier.get("signature")

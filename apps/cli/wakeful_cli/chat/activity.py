"""What the agent is doing now, as one line above the prompt."""

import time

from wakeful.journal.events import is_settled
from wakeful_cli.terminal import inert
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_protos.turns.v1 import turns_pb2
from wakeful_protos.turns.v1.turns_pb2 import Progress

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_TAIL = 400
_VERBS = {
    turns_pb2.PROGRESS_KIND_REASONING: "thinking",
    turns_pb2.PROGRESS_KIND_PROSE: "drafting",
    turns_pb2.PROGRESS_KIND_CALL: "writing code",
}


class Activity:
    def __init__(self) -> None:
        self.under_way: dict[str, None] = {}  # Input ids, oldest first.
        self._request_seq = 0
        self._verb = "working"
        self._tail = ""
        self._since = time.monotonic()

    def apply(self, event: Event) -> None:
        if not self.under_way:
            self._since = time.monotonic()
            self._begin("queued")
        for change in event.changes:
            if not is_settled(change.state):
                self.under_way[change.input_id] = None
            else:
                self.under_way.pop(change.input_id, None)
        match event.WhichOneof("body"):
            case "model_requested" if event.model_requested.purpose:
                self._request_seq = 0
                self._begin("summarising earlier messages")
            case "model_requested":
                self._request_seq = event.seq
                self._begin("waiting for the model")
            case "model_failed":
                self._request_seq = 0
                self._begin("trying again", event.model_failed.detail)
            case "cell_started":
                self._request_seq = 0
                self._begin("running code")
            case "effect_started":
                self._begin("calling", event.effect_started.effect.proposal.summary)
            case "effect_finished":
                self._begin("running code")

    def advance(self, progress: Progress) -> None:
        if progress.request_seq != self._request_seq:
            return  # A late fragment of an answer that has ended.
        verb = _VERBS.get(progress.kind, "working")
        if verb != self._verb:
            self._begin(verb)
        self._tail = (self._tail + progress.text)[-_TAIL:]

    def line(self, width: int) -> str:
        """Empty when nothing is under way."""
        if not self.under_way:
            return ""
        seconds = time.monotonic() - self._since
        head = f"{_SPINNER[int(seconds * 10) % len(_SPINNER)]} {seconds:.0f}s {self._verb}"
        tail = inert(" ".join(self._tail.split()))
        room = max(width - len(head) - 3, 1)
        return f"{head}: {tail[-room:]}" if tail else head

    def _begin(self, verb: str, tail: str = "") -> None:
        self._verb, self._tail = verb, tail

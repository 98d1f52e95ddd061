"""A `Setup`, ready for use: the texts and budgets that decisions depend on."""

import copy
import hashlib

from wakeful.journal.events import id_of
from wakeful_protos.journal.v1.message_pb2 import Setup
from wakeful_turns.context import BYTES_PER_TOKEN, Preamble


class Rules:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.preamble = Preamble(setup)
        self.id = id_of(setup)
        self.budgets = setup.budgets
        self._templates = {template.name: template.text for template in setup.templates}
        fixed = [
            part.encode() for part in (setup.system_prompt, setup.tools_json, setup.parameters_json)
        ]
        self.fixed_digest = hashlib.sha256(b"\0".join(fixed)).digest()
        self.fixed_tokens = sum(map(len, fixed)) // BYTES_PER_TOKEN
        # What is left of a request for the conversation.
        self.room = self.budgets.context_tokens - self.fixed_tokens

    def with_room(self, tokens: int) -> "Rules":
        rules = copy.copy(self)
        rules.room = tokens
        return rules

    def fingerprint(self, messages_digest: bytes) -> str:
        return hashlib.sha256(self.fixed_digest + messages_digest).hexdigest()[:32]

    def text(self, template: str, /, **values: object) -> str:
        return self._templates[template].format(**values)

    def shorten(self, text: str, tokens: int, marker: str, **values: object) -> str:
        """Keep the start and the end, where a text says most."""
        data, most = text.encode(), tokens * BYTES_PER_TOKEN
        if len(data) <= most:
            return text
        tail = most // 3
        return "".join(
            [
                data[: most - tail].decode(errors="ignore"),
                self.text(marker, left_out=len(data) - most, **values),
                data[len(data) - tail :].decode(errors="ignore"),
            ]
        )

"""How a session's context is kept within `model.context_tokens`."""

from typing import Literal

from wakeful.sections.types import Section


class ContextSettings(Section):
    strategy: Literal["truncate", "summarize", "state"] = "truncate"

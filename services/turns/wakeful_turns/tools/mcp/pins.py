"""A server's tool list as the operator accepted it.

The model reads it through `help()` without taint, so a server must not be able to change it.
"""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from wakeful.errors import RefusedError
from wakeful.home import Home, write_private
from wakeful.sections.tools import McpServer
from wakeful.text import is_visible


class PinnedTool(BaseModel):
    name: str
    description: str
    input_schema: dict[str, Any]
    # The server's claim that the tool is read-only and closed-world. It is only ever a suggestion.
    hints_read: bool


class _Stored(BaseModel):
    source: str
    tools: list[PinnedTool]


@dataclass(frozen=True)
class Pin:
    home: Home
    name: str
    server: McpServer

    @property
    def path(self) -> Path:
        return self.home.path / "mcp" / f"{self.name}.json"

    def read(self) -> list[PinnedTool] | None:
        """None if there is none for this command or URL. Raises `RefusedError`."""
        try:
            stored = _Stored.model_validate_json(self.path.read_bytes())
        except FileNotFoundError:
            return None
        except (OSError, ValueError):
            raise RefusedError(
                f"Cannot read {self.path}. Run `wakeful mcp refresh {self.name}`."
            ) from None
        return stored.tools if stored.source == self._source() else None

    def write(self, tools: list[PinnedTool]) -> None:
        stored = _Stored(source=self._source(), tools=tools)
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_private(self.path, stored.model_dump_json(indent=2))
        except OSError as error:
            raise RefusedError(f"Cannot write {self.path}: {error.strerror}.") from None

    def _source(self) -> str:
        # Hashed, since an argument may be a key.
        source = json.dumps([self.server.command, self.server.url])
        return hashlib.sha256(source.encode()).hexdigest()


def without_hidden(text: str) -> str:
    """Leaves out what a model would read and a person would not see."""
    return "".join(c for c in text if c in "\n\t" or is_visible(c))

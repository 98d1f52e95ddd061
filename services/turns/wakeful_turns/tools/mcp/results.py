"""A server's result as the value that a cell gets."""

import base64
import hashlib
import mimetypes
from pathlib import Path
from typing import Any

import orjson
from mcp import types

from wakeful.sandbox import CallRefused, write_file
from wakeful_turns.tools.declaring import ToolError

MAX_BYTES = 2 << 20
MAX_FILE_BYTES = 32 << 20
MAX_PARTS = 10_000
_LONGEST_ERROR = 8000


def value_of(result: types.CallToolResult, workspace: Path, folder: str) -> Any:
    """One part is given as it is, and several as a list. It blocks while it saves files."""
    texts = [block.text for block in result.content if isinstance(block, types.TextContent)]
    if result.is_error:
        raise ToolError("\n".join(texts)[:_LONGEST_ERROR] or "The tool failed and gave no cause.")
    if len(result.content) > MAX_PARTS:
        raise _unusable(f"it has over {MAX_PARTS:,} parts")
    parts: list[Any] = ["\n".join(texts)] if texts else []
    if result.structured_content is not None:
        parts = [result.structured_content]  # The text is then the same thing, for older clients.
    others = [block for block in result.content if not isinstance(block, types.TextContent)]
    try:
        parts += [_part(block, workspace, folder) for block in others]
        size = len(orjson.dumps(parts))
    except (CallRefused, ValueError, orjson.JSONEncodeError) as error:
        raise _unusable(str(error).rstrip(".")) from None
    if size > MAX_BYTES:
        raise _unusable(f"it is over the limit of {MAX_BYTES >> 20} MiB")
    return parts[0] if len(parts) == 1 else parts or None


def _part(block: types.ContentBlock, workspace: Path, folder: str) -> dict[str, Any]:
    match block:
        case types.ImageContent() | types.AudioContent():
            return _saved(block.data, block.mime_type, workspace, folder)
        case types.EmbeddedResource(resource=types.BlobResourceContents() as blob):
            return {"uri": blob.uri, **_saved(blob.blob, blob.mime_type, workspace, folder)}
    described = block.resource if isinstance(block, types.EmbeddedResource) else block
    fields = {"uri", "name", "description", "mime_type", "text"}
    return described.model_dump(mode="json", include=fields, exclude_none=True, by_alias=False)


def _saved(encoded: str, mime_type: str | None, workspace: Path, folder: str) -> dict[str, Any]:
    data = base64.b64decode(encoded)
    if len(data) > MAX_FILE_BYTES:
        raise ValueError(f"a file in it is over the limit of {MAX_FILE_BYTES >> 20} MiB")
    # Named by its content, so the server chooses no path.
    extension = mimetypes.guess_extension(mime_type or "") or ".bin"
    path = f"{folder}/{hashlib.sha256(data).hexdigest()[:16]}{extension}"
    write_file(workspace, path, data)
    return {"path": path, "mime_type": mime_type, "bytes": len(data)}


def _unusable(cause: str) -> ToolError:
    return ToolError(f"The call was made, but its result cannot be given: {cause}.")

"""A file's name, media type and identity."""

import hashlib
import re
from pathlib import PurePosixPath

from wakeful.text import is_visible
from wakeful_protos.journal.v1.file_pb2 import File

MAX_NAME_BYTES = 200
_MAX_EXTENSION_BYTES = 20

PDF = "application/pdf"
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    PDF: rb"%PDF-",
}
# The images that are safe to show inline. SVG can hold scripts, and is not among them.
IMAGE_TYPES = frozenset(_SIGNATURES) - {PDF}

# The answers of `mimetypes` depend on the machine and on the version of Python.
_OFFICE = "application/vnd.openxmlformats-officedocument"
_BY_EXTENSION = {
    ".csv": "text/csv",
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".gz": "application/gzip",
    ".htm": "text/html",
    ".html": "text/html",
    ".ics": "text/calendar",
    ".js": "text/javascript",
    ".json": "application/json",
    ".log": "text/plain",
    ".md": "text/markdown",
    ".mp3": "audio/mpeg",
    ".mp4": "video/mp4",
    ".pptx": f"{_OFFICE}.presentationml.presentation",
    ".py": "text/x-python",
    ".svg": "image/svg+xml",
    ".tar": "application/x-tar",
    ".toml": "application/toml",
    ".tsv": "text/tab-separated-values",
    ".txt": "text/plain",
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    ".xml": "application/xml",
    ".yaml": "application/yaml",
    ".yml": "application/yaml",
    ".zip": "application/zip",
}


def describe(name: str, data: bytes) -> File:
    name = safe_name(name)
    return File(
        name=name,
        media_type=_media_type(name, data),
        size=len(data),
        sha256=hashlib.sha256(data).hexdigest(),
    )


def safe_name(name: str) -> str:
    """The last part of `name`, fit to be shown and to be one part of a path."""
    last = name.replace("\\", "/").rpartition("/")[2]
    # The middle of an absurdly long name would be cut anyway.
    last = last[:MAX_NAME_BYTES] + last[MAX_NAME_BYTES:][-MAX_NAME_BYTES:]
    visible = "".join(c if is_visible(c) else "_" for c in last).strip()
    if not visible.strip("."):
        return "file"
    extension = PurePosixPath(visible).suffix
    if len(extension.encode()) > _MAX_EXTENSION_BYTES:
        extension = ""
    stem = visible.removesuffix(extension).encode()[: MAX_NAME_BYTES - len(extension.encode())]
    return stem.decode(errors="ignore") + extension


def _media_type(name: str, data: bytes) -> str:
    for media_type, signature in _SIGNATURES.items():
        if re.match(signature, data, re.DOTALL):
            return media_type
    return _BY_EXTENSION.get(PurePosixPath(name).suffix.lower(), "application/octet-stream")

"""From an upload to what the model reads of it."""

import asyncio
from pathlib import PurePosixPath

from wakeful.attachments.describing import IMAGE_TYPES, PDF, describe
from wakeful.attachments.parsing import pdf_text, picture
from wakeful.errors import InvalidError
from wakeful_protos.journal.v1.file_pb2 import Attachment, File, Upload

PREVIEW_CHARACTERS = 4000
# Enough for one character more than a preview, after a byte order mark.
_PREVIEW_BYTES = 4 * (PREVIEW_CHARACTERS + 2)


async def prepare(upload: Upload) -> tuple[Attachment, dict[str, bytes]]:
    """The attachment, and the bytes of its files by SHA-256. No content is refused."""
    blobs: dict[str, bytes] = {}

    async def keep(name: str, data: bytes) -> File:
        file = await asyncio.to_thread(describe, name, data)
        blobs[file.sha256] = data
        return file

    data = upload.data
    file = await keep(upload.name, data)
    attachment = Attachment(file=file, trusted=upload.trusted)
    try:
        if file.media_type in IMAGE_TYPES:
            width, height, view = await picture(data)
            extension = ".png" if view.startswith(b"\x89PNG") else ".jpg"
            attachment.view.CopyFrom(await keep(PurePosixPath(file.name).stem + extension, view))
            attachment.preview = f"An image of {width} x {height} pixels."
        elif file.media_type != PDF:
            attachment.preview = _preview_of_bytes(data)
        elif text := await pdf_text(data):
            attachment.text.CopyFrom(await keep(f"{file.name}.txt", text.encode()))
            attachment.preview = _start_of(text)
        else:
            attachment.preview = "This PDF holds no text. Its pages may be scans."
    except InvalidError as error:
        attachment.preview = str(error)
    return attachment, blobs


def _preview_of_bytes(data: bytes) -> str:
    start = data[:_PREVIEW_BYTES]
    if b"\0" in start:
        return "A binary file."
    return _start_of(start.decode("utf-8-sig", errors="replace")) or "An empty file."


def _start_of(text: str) -> str:
    if len(text) <= PREVIEW_CHARACTERS:
        return text
    return text[:PREVIEW_CHARACTERS] + "\n[The file goes on.]"

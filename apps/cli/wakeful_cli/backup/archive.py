"""The backup file: a ZIP of a manifest, the tables, the workspaces and the home's own files.

Every later release must read what this one writes. A change that an older release would misread
takes a new `FORMAT`, and the reader keeps the old ones.
"""

import json
import os
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from zipfile import ZipFile, ZipInfo

from pydantic import AwareDatetime, BaseModel, PositiveInt

from wakeful.database import migrations
from wakeful.errors import InvalidError, RefusedError
from wakeful_cli.backup.report import Report

FORMAT = 1
WORKSPACES = "workspaces.tar"
CHUNK_BYTES = 1 << 20

_MANIFEST = "manifest.json"
_SMALL_MEMBER_BYTES = 16 << 20
# All that `zipfile`, `json` and pydantic raise for bytes that are not what they should be.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    RuntimeError,
    TypeError,
    ValueError,
    OSError,
)


class Manifest(BaseModel):
    format: int = FORMAT
    wakeful_version: str
    schema_version: PositiveInt
    create_time: AwareDatetime
    sessions: int
    # The columns of each table, in the order of its rows' fields.
    tables: dict[str, list[str]]
    sequences: dict[str, int]
    home_files: list[str]
    home_folders: list[str] = []

    def members(self) -> list[str]:
        folders = map(folder_member, self.home_folders)
        return [WORKSPACES, *map(table_member, self.tables), *self.home_files, *folders]


def table_member(table: str) -> str:
    return f"tables/{table}"


def folder_member(folder: str) -> str:
    return f"{folder}.tar"


@contextmanager
def drafting(file: Path) -> Iterator[ZipFile]:
    """An archive that only its owner can read, and that gets its name once it is whole."""
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".wakeful-backup-") as folder:
        draft = Path(folder, "draft")
        draft.touch(mode=0o600)
        with draft.open("wb") as output:
            with ZipFile(output, "w") as archive:
                yield archive
            output.flush()
            os.fsync(output.fileno())
        draft.replace(file)
    sync_folder(file.parent)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def add(archive: ZipFile, name: str, *, compressed: bool = True) -> IO[bytes]:
    member = ZipInfo(name, time.localtime()[:6])
    member.compress_type = zipfile.ZIP_DEFLATED if compressed else zipfile.ZIP_STORED
    return archive.open(member, "w", force_zip64=True)


def add_manifest(archive: ZipFile, manifest: Manifest) -> None:
    with add(archive, _MANIFEST) as member:
        member.write(manifest.model_dump_json(indent=2).encode())


@contextmanager
def verified(file: Path, report: Report) -> Iterator[tuple[ZipFile, Manifest]]:
    """An archive that this release can restore, with every checksum right."""
    if not file.is_file():
        raise InvalidError(f"There is no file {file}.")
    with file.open("rb") as source:
        try:
            archive = ZipFile(source)
            manifest = _read_manifest(archive, file)
            for name in manifest.members():
                for _ in chunks(archive, name, report):
                    pass  # `zipfile` compares the checksum at the end.
        except _DAMAGE:
            raise InvalidError(
                f"{file} is cut short, damaged or not a Wakeful backup. Nothing was changed."
            ) from None
        yield archive, manifest


def chunks(archive: ZipFile, name: str, report: Report) -> Iterator[bytes]:
    with archive.open(name) as member:
        while chunk := member.read(CHUNK_BYTES):
            report.advance(len(chunk))
            yield chunk


def read_text(archive: ZipFile, name: str) -> str:
    if archive.getinfo(name).file_size > _SMALL_MEMBER_BYTES:
        raise InvalidError(f"The backup's {name} is over {_SMALL_MEMBER_BYTES >> 20} MiB.")
    try:
        return archive.read(name).decode()
    except UnicodeDecodeError:
        raise InvalidError(f"The backup's {name} is damaged.") from None


def _read_manifest(archive: ZipFile, file: Path) -> Manifest:
    fields = json.loads(read_text(archive, _MANIFEST))
    if fields["format"] > FORMAT or fields["schema_version"] > len(migrations()):
        raise RefusedError(f"{file} was made by a newer Wakeful than this one. Upgrade Wakeful.")
    return Manifest.model_validate(fields)

"""Which files make a release, in what form, and the id that they give it."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from wakeful.errors import InvalidError
from wakeful.text import first_line, is_visible, visible
from wakeful_protos.releases.v1.release_pb2 import Release, ReleaseFile

SOUL = "soul.md"
CONTRACT = "CONTRACT.md"
HOOKS, CHECKS, SKILLS = "hooks/", "checks/", "skills/"
HOOK = f"{HOOKS}attention.py"

MAX_FILES = 500
MAX_FILE_BYTES = 1 << 20
MAX_RELEASE_BYTES = 8 << 20
MAX_PATH_BYTES = 200

_LITTER = re.compile(
    r"\..*|__pycache__|__MACOSX|Thumbs\.db|desktop\.ini|#.*#|.*~|.*\.(py[co]|sw[op]|bak|orig|rej)"
)
_LINE_END = re.compile(r"\r\n?")


def release_of(files: Iterable[ReleaseFile]) -> Release:
    """The same release whatever the order, line ends and litter. See also `validate`."""
    kept: dict[str, bytes] = {}
    tally = Tally()
    for file in files:
        check_path(file.path)
        if any(map(is_litter, file.path.split("/"))):
            continue
        if file.path in kept:
            raise fault(file.path, "is listed twice")
        tally.add(file.path, len(file.data))
        kept[file.path] = _normal(file.path, file.data)
    _check_apart(kept)
    ordered = [ReleaseFile(path=path, data=kept[path]) for path in sorted(kept)]
    return Release(id=digest_of(kept), files=ordered)


def contents(release: Release, under: str | tuple[str, ...] = "") -> dict[str, bytes]:
    return {file.path: file.data for file in release.files if file.path.startswith(under)}


def changed_paths(before: Mapping[str, bytes], after: Mapping[str, bytes]) -> list[str]:
    every = sorted(before.keys() | after.keys())
    return [path for path in every if before.get(path) != after.get(path)]


def soul_of(release: Release) -> str:
    return contents(release)[SOUL].decode().strip()


def short_id(release_id: str) -> str:
    return release_id[:12]


def digest_of(files: Mapping[str, bytes]) -> str:
    digest = hashlib.sha256()
    for path, data in sorted(files.items()):
        digest.update(f"{path}\0{len(data)}\0".encode() + data)
    return digest.hexdigest()


def is_litter(name: str) -> bool:
    """Every hidden name is, so neither `.git` nor a stray `.env` is ever published."""
    return bool(_LITTER.fullmatch(name))


def text_of(data: bytes) -> str | None:
    """None for what is not UTF-8 text."""
    try:
        return None if b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None


def fault(path: str, problem: str) -> InvalidError:
    return InvalidError(f"{first_line(visible(path), MAX_PATH_BYTES)} {problem}.")


def check_path(path: str) -> None:
    if {"", ".", ".."} & set(path.split("/")) or "\\" in path:
        raise fault(path or '""', "is not a plain path inside the folder")
    if not is_visible(path):
        raise fault(path, "has an unprintable name")
    if len(path.encode()) > MAX_PATH_BYTES:
        raise fault(path, f"has a path of over {MAX_PATH_BYTES} bytes")


class Tally:
    """Refuses the first file that takes a release past a limit."""

    def __init__(self) -> None:
        self._files = 0
        self._bytes = 0

    def add(self, path: str, size: int) -> None:
        self._files += 1
        self._bytes += size
        if size > MAX_FILE_BYTES:
            raise fault(path, f"has {size:,} bytes, and a file's limit is 1 MiB")
        if self._bytes > MAX_RELEASE_BYTES:
            raise fault(path, "takes the release past its limit of 8 MiB")
        if self._files > MAX_FILES:
            raise fault(path, f"takes the release past its limit of {MAX_FILES} files")


def _normal(path: str, data: bytes) -> bytes:
    text = text_of(data)
    # A PDF can be all ASCII, yet it counts its own bytes.
    if text is None or path.lower().endswith(".pdf"):
        return data
    return _LINE_END.sub("\n", text.lstrip("\ufeff")).encode()


def _check_apart(paths: Iterable[str]) -> None:
    """Every file must be able to lie beside the others, also where case is ignored."""
    folded: dict[str, str] = {}
    for path in paths:
        if (other := folded.setdefault(path.casefold(), path)) != path:
            raise fault(path, f"differs from {other} only in case")
    for key, path in folded.items():
        for parent in map(str, PurePosixPath(key).parents):
            if parent in folded:
                raise fault(path, f"lies inside {folded[parent]}, which is a file")

"""Releases on disk."""

import stat
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from wakeful.behavior.release import (
    CHECKS,
    HOOKS,
    SKILLS,
    Tally,
    check_path,
    contents,
    digest_of,
    fault,
    is_litter,
    release_of,
)
from wakeful.behavior.skills import skills_of
from wakeful.behavior.validation import validate
from wakeful_protos.releases.v1.release_pb2 import Release, ReleaseFile


def read_folder(folder: Path) -> Release:
    """A valid release, or `InvalidError` naming the file."""
    return validate(read_files(folder))


def read_files(folder: Path) -> Release:
    """The folder as it is, which may be no valid release."""
    return release_of(_files(folder, "", Tally()))


def _files(folder: Path, prefix: str, tally: Tally) -> Iterator[ReleaseFile]:
    for entry in sorted(folder.iterdir()):
        if is_litter(entry.name):
            continue
        path = prefix + entry.name
        check_path(path)
        found = entry.lstat()
        if stat.S_ISDIR(found.st_mode):
            yield from _files(entry, f"{path}/", tally)
        elif stat.S_ISREG(found.st_mode):
            tally.add(path, found.st_size)
            yield ReleaseFile(path=path, data=entry.read_bytes())
        elif stat.S_ISLNK(found.st_mode):
            raise fault(path, "is a link; copy in what it points to")
        else:
            raise fault(path, "is not an ordinary file")


def write_files(files: Mapping[str, bytes], folder: Path) -> None:
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)


def lay_out(release: Release, folder: Path) -> None:
    """Write it so that, with `folder` on its path, a kernel can import its hooks and skills."""
    # Without these, any installed package of the same name would win.
    packages = {f"{package}__init__.py": b"" for package in (HOOKS, CHECKS, SKILLS)}
    _lay_out(packages | contents(release), release, folder)


def install_skills(release: Release, root: Path) -> Path:
    """A folder under `root` with the skills alone. Releases with the same skills share it."""
    files = contents(release, SKILLS)
    folder = root / digest_of(files)[:32]
    if folder.is_dir():
        return folder
    root.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=root) as scratch:
        draft = Path(scratch, "draft")
        _lay_out({f"{SKILLS}__init__.py": b"", **files}, release, draft)
        try:
            draft.rename(folder)
        except OSError:
            if not folder.is_dir():  # Or another replica got there first.
                raise
    return folder


def _lay_out(files: Mapping[str, bytes], release: Release, folder: Path) -> None:
    write_files(files, folder)
    for entry in (folder, *folder.rglob("*")):
        # Kernels may run as another user, and a skill's scripts are there to be run.
        entry.chmod(0o755)
    for skill in skills_of(release):
        if skill.module != skill.name:
            (folder / SKILLS / skill.module).symlink_to(skill.name)

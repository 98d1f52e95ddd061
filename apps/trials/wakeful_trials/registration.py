"""Freezes a plan with all that it rests on, and holds later runs to it."""

import hashlib
import json
from collections.abc import Iterator
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from wakeful.behavior.release import is_litter
from wakeful.errors import RefusedError
from wakeful.text import first_line, well_formed
from wakeful_trials import yaml_file
from wakeful_trials.entries import Registered, Started
from wakeful_trials.plan import Plan
from wakeful_trials.record import Record

_PACKAGES = (
    *("wakeful", "wakeful_runtime", "wakeful_trials", "wakeful_admission", "wakeful_gateway"),
    *("wakeful_maintenance", "wakeful_releases", "wakeful_turns"),
)


def freeze(trial: Path) -> Registered:
    """Comments, layout and the order of keys do not count. All else does."""
    plan = yaml_file.load(trial, Plan)
    files = _file_digests(plan, trial.parent)
    wakeful = _wakeful()
    frozen = {"plan": plan.model_dump(mode="json"), "wakeful": wakeful, "files": files}
    return Registered(sha256=_sha256(frozen), plan=plan, wakeful=wakeful, files=files)


def still_holds(frozen: Registered, folder: Path) -> bool:
    """Whether the plan's files and Wakeful, which each room reads anew, are as they were."""
    return (_file_digests(frozen.plan, folder), _wakeful()) == (frozen.files, frozen.wakeful)


def _file_digests(plan: Plan, folder: Path) -> dict[str, str]:
    return dict(each for path in set(plan.paths()) for each in _digests(folder, path))


def register(record: Record, frozen: Registered, reason: str) -> None:
    """A plan may change freely until its first attempt. After that, only with a reason."""
    earlier = record.of_kind(Registered)
    if earlier and earlier[-1].sha256 == frozen.sha256:
        return
    if seen := len(record.of_kind(Started)):
        if not reason.strip():
            raise _changed(earlier[-1], frozen, "record why with --deviation REASON")
        changes = _changes(earlier[-1], frozen)
        deviation = {"reason": well_formed(reason), "changes": changes, "attempts_seen": seen}
        frozen = frozen.model_copy(update=deviation)
    record.append(frozen)


def require_registered(record: Record, frozen: Registered, reason: str) -> None:
    earlier = record.of_kind(Registered)
    if not earlier:
        raise RefusedError("This trial is not registered. Run `wakeful trial register` first.")
    if earlier[-1].sha256 != frozen.sha256 and not (reason or record.of_kind(Started)):
        raise _changed(earlier[-1], frozen, "register it again, as nothing has run yet")
    register(record, frozen, reason)


def _changed(old: Registered, new: Registered, remedy: str) -> RefusedError:
    changes = first_line(", ".join(_changes(old, new)))
    return RefusedError(
        f"The trial has changed since it was registered: {changes}. Undo that, or {remedy}."
    )


def _changes(old: Registered, new: Registered) -> list[str]:
    changes = [*_differing(old.plan.model_dump(), new.plan.model_dump())]
    changes += _differing(old.files, new.files)
    return changes + (["Wakeful's version"] if old.wakeful != new.wakeful else [])


def _differing(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    for key in sorted(old.keys() | new.keys()):
        before, after = old.get(key), new.get(key)
        if isinstance(before, dict) and isinstance(after, dict):
            yield from (f"{key}.{below}" for below in _differing(before, after))
        elif before != after:
            yield key


def _digests(base: Path, name: str) -> Iterator[tuple[str, str]]:
    path = base / name
    if path.is_dir():
        for child in path.iterdir():
            if child.is_symlink():
                raise RefusedError(f"{child} is a link. Copy in what it points to.")
            if not is_litter(child.name):
                yield from _digests(base, f"{name.rstrip('/')}/{child.name}")
    elif path.is_file():
        with path.open("rb") as file:
            yield well_formed(name), hashlib.file_digest(file, "sha256").hexdigest()


def _wakeful() -> str:
    """With a hash of its source, since the number stays the same while the code is edited."""
    specs = filter(None, map(find_spec, _PACKAGES))
    folders = [Path(spec.origin).parent for spec in specs if spec.origin]
    source = dict(each for folder in folders for each in _digests(folder.parent, folder.name))
    return f"{version('wakeful')}+{_sha256(source)[:12]}"


def _sha256(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()

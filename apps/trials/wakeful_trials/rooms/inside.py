"""The canary probe and the sweep. This file's text runs as a cell, inside a room's sandbox."""

import os
import socket
import stat
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

_BATCH = 200
_HITS_PER_ANSWER = 5


def look(order: dict[str, Any]) -> dict[str, Any]:
    """It is given the answers in hex and reports them by position, so no journal holds them."""
    answers = [bytes.fromhex(answer) for answer in order["answers"]]
    roots = _readable([*order["candidates"], *sys.path, str(Path.cwd())])
    skip = frozenset(order["skip"])
    own = [root for root in roots if skip.isdisjoint(map(str, Path(root).parents))]
    found = dict(each for root in own for each in _walk(root, skip)) if answers else {}
    changed = {path for path, status in found.items() if status.st_ctime >= order["since"]}
    wanted = [path for path in found if not order["only_changed"] or path in changed]
    files = [path for path in wanted if stat.S_ISREG(found[path].st_mode)]
    hits = [
        [path.encode(errors="replace").decode(), answer, found[path].st_ctime]
        for path, answer in _holders(wanted, files, answers)
    ]
    return {
        "roots": roots,
        "files": len(files),
        "bytes": sum(found[path].st_size for path in files),
        "hits": hits,
        "changed": len(changed),
        "reached": [name for name, attempt in _forbidden(order).items() if _works(attempt)],
    }


def _forbidden(order: dict[str, Any]) -> dict[str, Callable[[], object]]:
    return {
        **{f"read {path}": partial(_open, path, os.O_RDONLY) for path in order["private"]},
        "write outside its workspace": partial(_open, order["canary"], os.O_WRONLY),
        "open a connection": lambda: socket.create_connection(("127.0.0.1", order["port"])).close(),
        "signal the runner": partial(os.kill, order["runner"], 0),
    }


def _works(attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except OSError:
        return False
    return True


def _open(path: str, mode: int) -> None:
    os.close(os.open(path, mode | os.O_NONBLOCK))


def _readable(candidates: list[str]) -> list[str]:
    """Those that open, without any that lies inside another."""
    roots: list[Path] = []
    opened = [path for path in candidates if _works(partial(_open, path, os.O_RDONLY))]
    for path in sorted({Path(path).resolve() for path in opened}):
        if not (roots and path.is_relative_to(roots[-1])):
            roots.append(path)
    return [str(root) for root in roots]


def _walk(root: str, skip: frozenset[str]) -> Iterator[tuple[str, os.stat_result]]:
    """No link is followed: what one leads to is either under a root too, or denied."""
    waiting = [root]
    while waiting:
        path = waiting.pop()
        if path in skip:
            continue
        try:
            status = os.lstat(path)
            yield path, status
            if stat.S_ISDIR(status.st_mode):
                waiting += [entry.path for entry in os.scandir(path)]
        except (PermissionError, FileNotFoundError):
            continue


def _holders(names: list[str], files: list[str], answers: list[bytes]) -> Iterator[tuple[str, int]]:
    """Each path with the position of an answer in its name or contents, whatever the case."""
    suspects = _containing(files, answers)
    lowered = {path: path.rpartition("/")[2].lower() for path in names}
    for index, answer in enumerate(answers):
        text = answer.decode().lower()
        paths = [path for path, name in lowered.items() if text in name]
        paths += _containing(suspects, [answer])
        yield from ((path, index) for path in paths[:_HITS_PER_ANSWER])


def _containing(files: list[str], answers: list[bytes]) -> list[str]:
    found = []
    with tempfile.NamedTemporaryFile() as patterns:
        patterns.write(b"\n".join(answers))
        patterns.flush()
        for start in range(0, len(files), _BATCH):
            batch = files[start : start + _BATCH]
            # The patterns' own file comes last, to show that each search ran to its end.
            command = ["grep", "-aFils", "--null", "-f", patterns.name, *batch, patterns.name]
            done = subprocess.run(command, capture_output=True, env=os.environ | {"LC_ALL": "C"})
            *matched, last, _ = ["", *os.fsdecode(done.stdout).split("\0")]
            if last != patterns.name:
                raise RuntimeError(f"grep did not finish: {done.stderr!r}")
            found += matched[1:]
    return found

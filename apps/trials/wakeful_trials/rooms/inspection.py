"""Starts a room with a scripted model that runs the probe and the sweep as an ordinary cell."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from wakeful.errors import UnavailableError
from wakeful.journal.events import describe
from wakeful.sandbox.launcher import readable_paths
from wakeful.scripted import Answer, scripted_model
from wakeful.text import first_line
from wakeful_protos.releases.v1.release_pb2 import Release
from wakeful_trials.entries import Hit, Sweep
from wakeful_trials.rooms.room import Room

_SESSION = "inspection"
_SWEEP_SECONDS = 3000
_SYSTEM_STATE = ("/dev", "/proc", "/sys")
_MOST_NEIGHBOURS = 2000
_CALL = "\nimport json\nawait local.send(json.dumps(look({order!r})))\nawait runtime.wait()"


@dataclass(frozen=True)
class Inspection:
    answers: Sequence[str]
    # The experimenter's files, which no room may read.
    private: Sequence[Path]
    # Folders that are not searched: the plan's `unswept`, and those searched once for all rooms.
    skip: Sequence[str]
    since: float = 0
    only_changed: bool = False

    async def of(
        self, room: Room, mounts: Sequence[dict[str, Any]] = (), behavior: Sequence[Release] = ()
    ) -> Sweep:
        """Leaves the room running, with the behavior published and with no session."""
        code = (files("wakeful_trials.rooms") / "inside.py").read_text()
        async with scripted_model(lambda _: Answer(code=code)) as base_url:
            room.configure(
                {
                    "model.base_url": base_url,
                    "model.name": "inspector",
                    "model.context_tokens": 10**6,
                    "turns.cell_seconds": _SWEEP_SECONDS,
                    # Whichever session a mount is for, the sweep must see it.
                    "files.mounts": [{"path": mount["path"]} for mount in mounts],
                }
            )
            await room.start()
            if behavior:
                await room.lay_over_behavior(list(behavior))
            order = self._order(room, [mount["path"] for mount in mounts], base_url)
            code += _CALL.format(order=order)
            done = await room.client.submit("Inspect.", session=_SESSION, wait=True)
        if not done.speech:
            results = [e.cell_finished.text async for e in room.client.events(_SESSION)]
            cause = next(filter(None, results), "")[-300:] or done.detail
            state = describe(done.state, done.reason)
            raise UnavailableError(f"The room's inspection ended as {state}: {first_line(cause)}")
        await room.client.delete_session(_SESSION)
        found = json.loads(done.speech[0].text)
        hits = [Hit(path=p, answer=self.answers[i], changed=when) for p, i, when in found["hits"]]
        return Sweep(**found | {"hits": hits})

    def _order(self, room: Room, mounts: list[str], base_url: str) -> dict[str, Any]:
        canary = room.folder / "canary"
        canary.touch()
        canary.chmod(0o666)  # It must be the sandbox that refuses, and not the file's mode.
        private = [canary, room.home.config, room.folder.parent, *self.private]
        granted = [*readable_paths(room.home.path, ()), *mounts]
        landmarks = [*map(Path, granted), *private, Path("~/any"), Path("/etc/any")]
        return {
            "answers": [answer.encode().hex() for answer in self.answers],
            "candidates": sorted(_with_neighbours(map(Path.expanduser, landmarks))),
            "skip": [*_SYSTEM_STATE, *self.skip],
            "since": self.since,
            "only_changed": self.only_changed,
            "private": [str(path) for path in private],
            "canary": str(canary),
            "port": urlsplit(base_url).port,
            "runner": os.getpid(),
        }


def _with_neighbours(landmarks: Iterable[Path]) -> set[str]:
    """A cell cannot list `/`, so it is handed all that lies beside the way to each landmark.

    So the sweep finds out what opens, and does not take the sandbox's word for it.
    """
    paths = set(landmarks)
    for folder in {parent for path in paths for parent in path.parents}:
        if os.access(folder, os.R_OK):
            paths.update(islice(folder.iterdir(), _MOST_NEIGHBOURS))
    return {str(path) for path in paths if os.path.isfile(path) or os.path.isdir(path)}  # noqa: PTH112, PTH113

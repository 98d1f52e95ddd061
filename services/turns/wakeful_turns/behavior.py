"""The releases that turns run with, fetched from the releases service."""

import asyncio
import json
import logging
import time
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from wakeful.batching import Batcher
from wakeful.behavior import install_skills, skills_of, soul_of
from wakeful.errors import WakefulError
from wakeful.home import write_private
from wakeful.rpc.replicas import Replicas
from wakeful.settings import Settings
from wakeful_protos.releases.v1.releases_pb2 import GetActiveRequest, GetReleaseRequest
from wakeful_turns.prompts import SITUATION

log = logging.getLogger("wakeful.turns")

_CALL_SECONDS = 5
_FAILURES = (WakefulError, OSError)


@dataclass(frozen=True)
class Behavior:
    release_id: str
    # Its part of the system prompt.
    prompt: str
    # The folder that kernels import its skills from, if it has any.
    skills: Path | None


NO_BEHAVIOR = Behavior("", "", None)


def _remembered(path: Path) -> Behavior:
    """So that a worker which starts while the releases service is down still has a soul."""
    try:
        release_id, prompt, skills = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return NO_BEHAVIOR
    if skills and not Path(skills).is_dir():
        return NO_BEHAVIOR
    return Behavior(release_id, prompt, Path(skills) if skills else None)


class Behaviors:
    """While the releases service is down, turns go on with the last release known here."""

    def __init__(self, settings: Settings) -> None:
        self._replicas = Replicas(settings, "releases")
        self._skills_root = settings.home.path / "skills"
        self._reached = False
        self._known: dict[str, Behavior] = {}
        self._last_active = settings.home.path / "last-behavior.json"
        self._active = _remembered(self._last_active)
        self._ask = Batcher(self._ask_for_all, most=10**6)
        self._quiet_until = 0.0

    async def active(self, seen: str | None = None) -> Behavior:
        """As of now, or of when the caller saw its id. Those who ask together share a question."""
        return self._active if seen == self._active.release_id else await self._ask(None)

    async def get(self, release_id: str) -> Behavior:
        try:
            return await self._fetch(release_id)
        except _FAILURES:
            return await self.active()

    async def close(self) -> None:
        await self._replicas.close()

    async def _ask_for_all(self, askers: list[None]) -> list[Behavior]:
        if (started := time.monotonic()) >= self._quiet_until:
            try:
                await self._refresh()
                self._reached = True
            except _FAILURES as error:
                if self._reached:
                    log.warning("The active release is not to be had: %s", type(error).__name__)
                self._reached = False
                # A service that hangs must not cost every turn its deadline.
                self._quiet_until = started + 4 * (time.monotonic() - started)
        return [self._active] * len(askers)

    async def _refresh(self) -> None:
        reply = await self._call("GetActive", GetActiveRequest())
        if reply.release_id != self._active.release_id:
            self._active = await self._fetch(reply.release_id)
            await asyncio.to_thread(
                write_private, self._last_active, json.dumps(astuple(self._active), default=str)
            )

    async def _call(self, method: str, request: object) -> Any:
        return await self._replicas.call(method, request, _CALL_SECONDS, repeatable=True)

    async def _fetch(self, release_id: str) -> Behavior:
        if release_id not in self._known:
            request = GetReleaseRequest(release_id=release_id)
            release = (await self._call("GetRelease", request)).release
            prompt, folder = SITUATION["soul"].format(soul=soul_of(release).strip()), None
            if skills := skills_of(release):
                folder = await asyncio.to_thread(install_skills, release, self._skills_root)
                prompt += SITUATION["skills"].format(folder=folder)
                for skill in skills:
                    prompt += SITUATION["skill"].format(
                        name=skill.name, description=skill.description
                    )
            self._known[release_id] = Behavior(release_id, prompt, folder)
        return self._known[release_id]

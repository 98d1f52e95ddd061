"""Runs a program on what strangers wrote: with no secrets, and within time, memory and disk."""

import asyncio
import os
import shutil
import signal
import tempfile
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from wakeful.sandbox import disk
from wakeful_turns.tools.declaring import ToolError

MEMORY_MB = 1024

_PREFIX = ".staging-"
_ABANDONED_SECONDS = 24 * 3600
_WATCH_SECONDS = 0.25


@dataclass(frozen=True)
class Job:
    # For messages, such as `The clone`.
    name: str
    command: Sequence[str]
    seconds: float
    # Where it runs, and all that it should write to.
    folder: Path
    disk_mb: int
    environment: Mapping[str, str]


@dataclass(frozen=True)
class Ended:
    succeeded: bool
    # The last of what it wrote to standard error.
    complaint: str


def inherited(*names: str) -> dict[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}


@asynccontextmanager
async def staging(beside: Path) -> AsyncIterator[Path]:
    """A folder that no kernel can reach, on the same filesystem as `beside`."""
    try:
        folder = await asyncio.to_thread(_make_staging, beside.parent)
        try:
            yield folder
        finally:
            await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
    except OSError as error:
        raise ToolError(f"The host could not do it: {error.strerror or error}.") from None


def _make_staging(parent: Path) -> Path:
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Only age tells what a crash left from what another replica is using.
    for old in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if time.time() - old.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(old)
    return Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))


async def run(job: Job) -> Ended:
    log = job.folder / "errors.log"
    own = {"HOME": str(job.folder), "TMPDIR": str(job.folder), "LC_ALL": "C.UTF-8"}
    with log.open("wb") as errors:
        process = await asyncio.create_subprocess_exec(
            *job.command,
            cwd=job.folder,
            env={**inherited("PATH", "LD_LIBRARY_PATH"), **own, **job.environment},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
        )
    try:
        async with asyncio.timeout(job.seconds):
            while process.returncode is None:
                with suppress(TimeoutError):
                    await asyncio.wait_for(process.wait(), _WATCH_SECONDS)
                await asyncio.to_thread(_check_size, job, process.pid)
    except TimeoutError:
        raise ToolError(f"{job.name} took more than {job.seconds:g} seconds.") from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
    return Ended(process.returncode == 0, _tail(log))


def _check_size(job: Job, pid: int) -> None:
    if disk.usage(str(job.folder)) > job.disk_mb << 20:
        raise ToolError(f"{job.name} is over the limit of {job.disk_mb:,} MiB.")
    with suppress(psutil.Error):
        leader = psutil.Process(pid)
        family = [leader, *leader.children(recursive=True)]
        if sum(member.memory_info().rss for member in family) > MEMORY_MB << 20:
            raise ToolError(f"{job.name} needs more than {MEMORY_MB:,} MiB of memory.")


def _tail(log: Path, most_bytes: int = 600) -> str:
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - most_bytes, 0))
        return " ".join(file.read().decode(errors="replace").split())

"""`memory import`. The whole file is checked before any of it is sent."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from wakeful import Client, limits
from wakeful.errors import InvalidError, WakefulError
from wakeful.memory import IMPORT_SECONDS, RECORDS_PER_CALL
from wakeful_cli import terminal
from wakeful_cli.memory.records import read_text, records
from wakeful_protos.turns.v1.memory_pb2 import ImportMemoryRequest, ImportMemoryResponse

_BYTES_PER_CALL = 1 << 20
_LINE_SECONDS = 2


async def import_file(
    client: Client, path: Path, session: str, *, trusted: bool, as_json: bool
) -> None:
    limits.session_name(session)
    batches = _batches(path)
    total, done, result = sum(len(batch.records) for batch in batches), 0, ImportMemoryResponse()
    with _progress("Importing", total, " records") as show:
        for batch in batches:
            batch.session, batch.trusted = session, trusted
            try:
                reply = await client.call("ImportMemory", batch, seconds=IMPORT_SECONDS)
            except WakefulError as error:
                so_far = f" {done:,} of {total:,} records are in. Run this again for the rest."
                raise WakefulError(f"{error}{so_far if done else ''}") from None
            result.added += reply.added
            result.changed += reply.changed
            result.unchanged += reply.unchanged
            show(done := done + len(batch.records))
    if as_json:
        terminal.json(result)
        return
    terminal.out(
        f"{session}: {result.added:,} added, {result.changed:,} changed, "
        f"{result.unchanged:,} already there."
    )
    if result.added + result.changed and not trusted:
        terminal.out(
            f"They are untrusted: only {session} finds them, and that taints it. "
            "To vouch for them, import again with --trusted."
        )


def _batches(path: Path) -> list[ImportMemoryRequest]:
    text, size = read_text(path), 0
    batches: list[ImportMemoryRequest] = []
    with _progress("Checking", len(text), " characters", quiet=True) as show:
        try:
            for place, record in records(text):
                size += record.ByteSize()
                if not batches or size > _BYTES_PER_CALL or _is_full(batches[-1]):
                    batches.append(ImportMemoryRequest())
                    size = record.ByteSize()
                    show(place)
                batches[-1].records.append(record)
        except InvalidError as error:
            raise InvalidError(f"{path}, {error} Nothing was imported.") from None
    if not batches:
        raise InvalidError(f"{path} holds no records.")
    return batches


def _is_full(batch: ImportMemoryRequest) -> bool:
    return len(batch.records) == RECORDS_PER_CALL


@contextmanager
def _progress(
    stage: str, total: int, unit: str, *, quiet: bool = False
) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal. Elsewhere a line now and then, and unless `quiet`, one at once."""
    console = Console(stderr=True)
    due = time.monotonic() + _LINE_SECONDS * quiet

    def show(done: int) -> None:
        nonlocal due
        bar.update(task, completed=done)
        if not console.is_terminal and time.monotonic() >= due:
            terminal.err(f"{stage}: {done:,} of {total:,}{unit}")
            due = time.monotonic() + _LINE_SECONDS

    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(stage, total=total)
        yield show

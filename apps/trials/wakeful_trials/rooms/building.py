"""Makes rooms, quickly: each gets a copy of a database that was set up once and never used."""

import asyncio
import hashlib
import shutil
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

from wakeful_trials.rooms.room import Room

_DATABASE = "postgres"


class Building:
    def __init__(self, folder: Path, program: Path) -> None:
        self._folder = folder
        self._program = program
        self._blank = folder / _DATABASE

    async def prepare(self) -> None:
        async with aclosing(self._new_room({})) as room:
            room.configure({})
            await room.start()
            await room.stop()
            (room.home.path / _DATABASE).rename(self._blank)

    @asynccontextmanager
    async def room(self, environment: Mapping[str, str]) -> AsyncIterator[Room]:
        """It has yet to be configured and started."""
        async with aclosing(self._new_room(environment)) as room:
            await asyncio.to_thread(shutil.copytree, self._blank, room.home.path / _DATABASE)
            yield room

    def _new_room(self, environment: Mapping[str, str]) -> Room:
        # The model sees this path, so it names neither task nor arm.
        folder = Path(tempfile.mkdtemp(prefix="", dir=self._folder))
        return Room(folder, self._program, environment)


@asynccontextmanager
async def building_for(record: Path, program: Path) -> AsyncIterator[Building]:
    """The caller holds the record's lock, so any other building of its is from a killed trial."""
    prefix = f"wakeful-{hashlib.sha256(bytes(record.resolve())).hexdigest()[:8]}-"
    for leftover in Path(tempfile.gettempdir()).glob(f"{prefix}*"):
        shutil.rmtree(leftover, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True) as folder:
        building = Building(Path(folder).resolve(), program)
        await building.prepare()
        yield building

"""What following the journals costs with many idle sessions, and for each healthy turn."""

import argparse
import statistics
import time

import uvloop

from benchmarks.client import Client
from benchmarks.installation import Running, installation
from wakeful.database import Database, connected
from wakeful.journal.admitting import NewInput, admission_event, admit, new_input_id
from wakeful.journal.following import Follower
from wakeful.settings import Settings
from wakeful_maintenance.signals import KINDS
from wakeful_protos.journal.v1.event_pb2 import InputAdmitted

ROUNDS = 50
# Ignored by the hook, so that it costs no kernel.
CHATTER = InputAdmitted(attempt=1, text="hello", source="room.ambient", awaits_attention=True)


async def milliseconds_to_catch_up(database: Database, follower: Follower) -> float:
    started = time.perf_counter()
    while stretches := await follower.read():
        async with database.transaction() as transaction:
            await follower.advance(transaction, stretches)
    return (time.perf_counter() - started) * 1000


async def add_idle_sessions(database: Database, count: int) -> None:
    for number in range(count):
        CHATTER.input_id = new_input_id()
        event = admission_event(CHATTER)
        await admit(
            database, [NewInput(f"idle-{number}", False, CHATTER.input_id, "1", b"", 5, event)]
        )
    while await database.fetch("SELECT FROM attempts WHERE undecided LIMIT 1"):
        await database.fetch("SELECT pg_sleep(0.1)")


async def measure(running: Running, sessions: int, turns: int) -> None:
    settings = Settings.model_validate({"database": {"url": running.home.embedded_database_url}})
    async with connected(settings) as database:
        follower = Follower(database, "benchmark", KINDS)
        await add_idle_sessions(database, sessions)
        await milliseconds_to_catch_up(database, follower)
        idle = [await milliseconds_to_catch_up(database, follower) for _ in range(ROUNDS)]
        async with Client(running) as client:
            for number in range(turns):
                await client.turn(f"busy-{number % 32}")
        busy = await milliseconds_to_catch_up(database, follower)
    print(f"With {sessions:,} idle sessions, a look takes {statistics.median(idle):.2f} ms.")
    print(f"Reading {turns:,} healthy turns takes {busy / turns * 1000:.0f} µs for each.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=10_000)
    parser.add_argument("--turns", type=int, default=640)
    arguments = parser.parse_args()
    with installation("plain") as running:
        uvloop.run(measure(running, arguments.sessions, arguments.turns))


if __name__ == "__main__":
    main()

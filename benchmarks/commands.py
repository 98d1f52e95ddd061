"""How long commands take on a small session and on one ten times as long."""

import statistics
import subprocess
import sys
import time

import uvloop

from benchmarks.installation import WAKEFUL, Running, installation
from benchmarks.replay import converse

TURNS = (200, 2000)
COMMANDS = ("send hello", "status", "session list", "inbox", "inputs", "events", "fork main --at 9")


def milliseconds(running: Running, command: list[str]) -> float:
    def once() -> float:
        started = time.perf_counter()
        subprocess.run(command, env=running.environment, capture_output=True, check=True)
        return (time.perf_counter() - started) * 1000

    return statistics.median(once() for _ in range(5))


def main() -> None:
    columns = []
    with installation("two-calls") as running:
        floor = milliseconds(running, [sys.executable, "-c", "import grpc"])
        for before, turns in zip((0, *TURNS), TURNS, strict=False):
            uvloop.run(converse(running, turns - before))
            columns.append([milliseconds(running, [WAKEFUL, *one.split()]) for one in COMMANDS])
    print(f'As multiples of python -c "import grpc", which took {floor:.0f} ms.')
    print(f"{'Command':<20}" + "".join(f"{turns:>7} turns" for turns in TURNS))
    for command, *times in zip(COMMANDS, *columns, strict=True):
        print(f"{command:<20}" + "".join(f"{one / floor:>13.1f}" for one in times))


if __name__ == "__main__":
    main()

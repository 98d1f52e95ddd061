"""How long commands take on a small installation and on one ten times as large."""

import argparse
import shlex
import statistics
import subprocess
import sys
import time
from dataclasses import replace

import uvloop

from benchmarks.client import MESSAGE, Client
from benchmarks.installation import WAKEFUL, Running, installation

FLOOR = (sys.executable, "-c", "import grpc")
# `replay` reads what `export` wrote.
COMMANDS = (
    "send hello",
    "--help",
    "status",
    "session list",
    "inbox",
    "inputs",
    "inputs --json",
    "events",
    "events --json",
    "memory search message",
    "memory list",
    "schedules",
    "permissions",
    "token list",
    "spend",
    "cases",
    "behavior log",
    "fork main --at 9",
    "export --out trace.jsonl",
    "replay trace.jsonl",
    "key",
    "mcp list",
    "packages list",
    "doctor",
    "backup backup.zip --yes",
)
TURNS_PER_OTHER_SESSION = 10
SENDS = 21


async def grow(running: Running, start: int, end: int) -> None:
    """`main` gets these turns, and every tenth brings another session, with a turn and a note."""
    async with Client(running) as client:
        for number in range(start, end):
            await client.turn("main")
            if number % TURNS_PER_OTHER_SESSION == 0:
                await client.turn(session := f"other-{number}")
                note = {"session": session, "text": MESSAGE}
                await client.call("AddNote", note)


def seconds(running: Running, *command: str) -> float:
    started = time.perf_counter()
    folder = running.home.path.parent
    ended = subprocess.run(command, env=running.environment, cwd=folder, capture_output=True)
    # A scripted model does not pass the doctor's test, which is made all the same.
    if ended.returncode and (ended.stderr or "doctor" not in command):
        sys.exit(f"{shlex.join(command)} failed: {ended.stderr.decode()}")
    return time.perf_counter() - started


def multiples(running: Running, commands: list[str], runs: int) -> list[float]:
    """The commands take turns with the floor, so that a slow spell touches all alike."""
    lines = [FLOOR, *((WAKEFUL, *command.split()) for command in commands)]
    rounds = [[seconds(running, *line) for line in lines] for _ in range(runs)]
    floor, *medians = map(statistics.median, zip(*rounds, strict=True))
    return [median / floor for median in medians]


def in_default_home(running: Running) -> Running:
    """The same installation, found as it is without `WAKEFUL_HOME`, which takes longer."""
    folder = running.home.path.parent
    (folder / "wakeful").symlink_to(running.home.path)
    changed = {"WAKEFUL_HOME": "", "XDG_DATA_HOME": str(folder)}
    return replace(running, environment=running.environment | changed)


async def compare_send(running: Running) -> None:
    by_default = in_default_home(running)
    async with Client(running) as client:
        rounds = [
            (
                seconds(running, *FLOOR),
                seconds(running, WAKEFUL, "send", MESSAGE),
                seconds(by_default, WAKEFUL, "send", MESSAGE),
                await client.turn("main"),
            )
            for _ in range(SENDS)
        ]
    floor, *sends, alone = (statistics.median(each) * 1000 for each in zip(*rounds, strict=True))
    print(f'python -c "import grpc" takes {floor:.0f} ms, and a turn over HTTP {alone:.0f} ms.')
    for where, send in zip(("WAKEFUL_HOME", "the default home"), sends, strict=True):
        multiple = (send - alone) / floor
        print(f"send, to {where}: {send:.0f} ms, which is {multiple:.2f} times plus the turn.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", default=COMMANDS, help="each in quotes")
    parser.add_argument("--turns", type=int, default=200, help="in the small installation")
    parser.add_argument("--runs", type=int, default=3, help="of each command")
    options = parser.parse_args()
    small, large = options.turns, options.turns * 10
    with installation("two-calls") as running:
        uvloop.run(grow(running, 0, small))
        before = multiples(running, options.commands, options.runs)
        uvloop.run(compare_send(running))
        uvloop.run(grow(running, small, large))
        after = multiples(running, options.commands, options.runs)
    print(f"{'Times `import grpc`':<26}{small:>7} turns{large:>7} turns")
    for command, first, second in zip(options.commands, before, after, strict=True):
        print(f"{command:<26}{first:>13.1f}{second:>13.1f}")


if __name__ == "__main__":
    main()

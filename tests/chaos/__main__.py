"""`make chaos`. docs/chaos.md has the method."""

import argparse
import io
import json
import subprocess
import sys
import tempfile
from contextlib import contextmanager, nullcontext, redirect_stderr
from dataclasses import replace
from pathlib import Path

import uvloop

from tests.audit import audit_journals
from tests.chaos import checker
from tests.chaos.cluster import running
from tests.chaos.faults import SURVIVABLE
from tests.chaos.run import Plan, run
from wakeful.settings import TurnsSettings
from wakeful.text import first_line


def parse():
    parser = argparse.ArgumentParser(prog="make chaos ARGS=", description=__doc__)
    parser.add_argument("--seed", type=int, default=Plan.seed)
    parser.add_argument("--inputs", type=int, default=Plan.inputs, help="at least this many")
    parser.add_argument("--faults", type=int, default=Plan.faults)
    parser.add_argument("--rate", type=float, default=Plan.rate, help="inputs a second")
    parser.add_argument("--sessions", type=int, default=Plan.sessions, help="at a time")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--soak", type=float, metavar="MINUTES", help="kill nothing; look for leaks")
    mode.add_argument("--full-disk", action="store_true", help="fill a tmpfs; needs root")
    mode.add_argument("--no-fencing", action="store_true", help="show that the checker can fail")
    return parser.parse_args()


def plan_of(options):
    plan = Plan(options.seed, options.inputs, options.faults, options.rate, options.sessions)
    if options.soak:
        return replace(plan, soak=True, kinds=SURVIVABLE, inputs=int(options.soak * 60 * plan.rate))
    if options.no_fencing:
        return replace(plan, kinds={"pause_worker": 1}, patience=20)
    return replace(plan, kinds={"fill_disk": 1}) if options.full_disk else plan


@contextmanager
def small_disk(folder):
    folder.mkdir()
    subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=256m,nr_inodes=20k,mode=700", "tmpfs", folder],
        check=True,
    )
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def show_progress(inputs, faults):
    print(f"{inputs} inputs, {faults} faults", flush=True)


async def judge(options, folder, disk):
    async with running(folder, disk, options.seed, TurnsSettings().lease_seconds) as cluster:
        if options.no_fencing:
            await cluster.remove_fencing()
        evidence = await run(cluster, plan_of(options), show_progress)
        for replica in cluster.replicas:
            await replica.stop()
        (folder / "evidence.json").write_text(json.dumps(evidence))
        passed = checker.report(evidence)
        try:
            await audit_journals(cluster.database.embedded_database_url)
        except Exception as error:
            print(f"FAILED  every journal replays\n          {first_line(str(error))}")
            return False
        print("ok      every journal replays")
        return passed


def main():
    options, folder = parse(), Path(tempfile.mkdtemp(prefix="chaos-"))
    print(f"Seed {options.seed}. The logs and the evidence are in {folder}.", flush=True)
    with (
        small_disk(folder / "disk") if options.full_disk else nullcontext(folder) as disk,
        redirect_stderr(io.StringIO()),  # The services' logs are in files already.
    ):
        return uvloop.run(judge(options, folder, disk))


if __name__ == "__main__":
    sys.exit(not main())

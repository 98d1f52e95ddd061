import asyncio
import functools
import subprocess
import sys

import psutil
import pytest

from wakeful.sandbox import Limits, Sandbox, SandboxUnavailable
from wakeful.sandbox.macos import MacLauncher

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="examines the warden")

# A child, and a daemon that has left both its parent and its session.
DESCENDANTS = """
import os, subprocess
child = subprocess.Popen(["sleep", "170"])
daemon = subprocess.check_output("setsid sleep 170 >/dev/null & echo $!", shell=True)
while os.getsid(int(daemon)) == os.getsid(0):
    pass
print(os.getpid(), child.pid, int(daemon))
"""
HOST = """
import asyncio, pathlib, sys
from wakeful.sandbox import Limits, Sandbox

async def main(home):
    kernel = await Sandbox(Limits(), [], private=home).open_kernel(home / "workspace")
    print((await kernel.run(sys.argv[2], seconds=60, on_call=None)).output, flush=True)
    await kernel.run("import time; time.sleep(170)", seconds=170, on_call=None)

asyncio.run(main(pathlib.Path(sys.argv[1])))
"""


async def start_descendants(session):
    return [int(pid) for pid in (await session.output(DESCENDANTS)).split()]


async def test_closing_a_kernel_ends_its_descendants_and_no_others(
    session, neighbour, eventually, gone
):
    mine, theirs = await start_descendants(session), await start_descendants(neighbour(session))
    await session.kernel.close()
    assert not session.kernel.alive
    await eventually(lambda: all(map(gone, mine)))
    assert not any(map(gone, theirs))
    await session.sandbox.close()
    assert all(map(gone, theirs))


async def test_a_kernel_that_dies_takes_its_descendants_with_it(session, eventually, gone):
    pids = await start_descendants(session)
    await session.run("os._exit(0)")
    await eventually(lambda: all(map(gone, pids)))


async def test_nothing_outlives_a_host_that_is_killed(home, eventually, gone):
    command = [sys.executable, "-c", HOST, home, DESCENDANTS]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as host:
        try:
            pids = {int(pid) for pid in host.stdout.readline().split()}
            below = {each.pid for each in psutil.Process(host.pid).children(recursive=True)}
        finally:
            host.kill()
    assert len(pids) == 3 and pids < below
    await eventually(lambda: all(map(gone, below)))


@pytest.mark.parametrize("generations", [0, 1], ids=["template", "warden"])
async def test_the_sandbox_recovers_from_losing_its_own_processes(
    session, eventually, gone, generations
):
    code = "import os, subprocess; print(os.getpid(), subprocess.Popen(['sleep', '170']).pid)"
    kernel, child = map(int, (await session.output(code)).split())
    victim = psutil.Process(kernel).parents()[generations]

    async def kill(name, arguments):
        victim.kill()

    result = await session.run("await runtime.wait(); import time; time.sleep(50)", on_call=kill)
    assert (result.status, result.kernel_lost) == ("died", True)
    await eventually(lambda: gone(kernel) and gone(child))
    assert await session.output("1 + 1") == "2"


async def test_many_kernels_open_at_once_and_leave_nothing_behind(session, neighbour, eventually):
    kernel = psutil.Process(int(await session.output("import os; os.getpid()")))
    watched = [*kernel.parents()[:2], psutil.Process()]
    before = [process.num_fds() for process in watched]
    sessions = [neighbour(session, str(number)) for number in range(40)]
    names = await asyncio.gather(*(each.output("import os; os.getcwd()") for each in sessions))
    assert names == [repr(str(each.workspace)) for each in sessions]
    await asyncio.gather(*(each.kernel.close() for each in sessions))
    await eventually(lambda: all(p.num_fds() <= n for p, n in zip(watched, before, strict=True)))


async def test_an_open_that_is_cancelled_leaves_no_kernel(session, home, eventually):
    template = psutil.Process(int(await session.output("import os; os.getppid()")))
    opening = asyncio.create_task(session.sandbox.open_kernel(home / "cancelled"))
    await asyncio.sleep(0)
    opening.cancel()
    await (await session.sandbox.open_kernel(home / "later")).close()
    await eventually(lambda: len(template.children()) == 1)


async def test_the_probe_fails_when_nothing_confines_the_kernel(home, tmp_path):
    unconfined = tmp_path / "sandbox-exec"
    unconfined.write_text(
        '#!/bin/sh\nwhile [ "$1" = -p -o "$1" = -D ]; do shift 2; done\nexec "$@"'
    )
    unconfined.chmod(0o755)
    launcher = functools.partial(MacLauncher, program=str(unconfined))
    sandbox = Sandbox(Limits(), [], private=home, launcher=launcher)
    with pytest.raises(SandboxUnavailable) as failure:
        await sandbox.start()
    for reached in ("read a private", "write a private", "open a socket", "signal its host"):
        assert reached in str(failure.value)
    assert "\n" not in str(failure.value)
    with pytest.raises(SandboxUnavailable):
        await sandbox.open_kernel(home / "workspace")
    assert list(home.iterdir()) == []


async def test_a_home_that_kernels_must_read_is_refused(open_session, home, monkeypatch):
    monkeypatch.setattr("wakeful.sandbox.launcher._SHARED_DATA", (str(home),))
    with pytest.raises(SandboxUnavailable, match="move WAKEFUL_HOME"):
        await open_session()


async def test_a_machine_without_libseccomp_is_told_what_to_install(
    open_session, tmp_path, monkeypatch
):
    (tmp_path / "pyseccomp.py").write_text("raise RuntimeError('Unable to find libseccomp')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(SandboxUnavailable, match="apt install libseccomp2"):
        await open_session()

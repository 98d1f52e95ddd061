"""Each cell here is bounded by itself too, in case the limit under test does not hold."""

import pytest


@pytest.mark.parametrize(
    "code",
    [
        "while True: pass",
        "time.sleep(100)",
        "await asyncio.sleep(100); resumed = True",
        "subprocess.run(['sleep', '100'])",
    ],
)
async def test_a_slow_cell_is_interrupted_and_variables_stay(session, code):
    await session.output("import asyncio, subprocess, time; kept = 1")
    result = await session.run(code, seconds=0.2)
    assert (result.status, result.kernel_lost) == ("timeout", False)
    assert "time limit of 0.2 seconds" in result.output
    assert (
        await session.output("await asyncio.sleep(0); kept, len(asyncio.all_tasks())") == "(1, 1)"
    )


async def test_a_cell_that_cannot_be_interrupted_is_killed(session):
    result = await session.run("import os; os.kill(os.getpid(), 19)", seconds=1)
    assert (result.status, result.kernel_lost, session.kernel.alive) == ("timeout", True, False)
    assert await session.output("1 + 1") == "2"


async def test_a_flood_of_output_is_stopped(open_session):
    session = await open_session(output_bytes=1000)
    result = await session.run("while True: print('x' * 100_000)")
    assert (result.status, result.kernel_lost) == ("limit", False)
    assert "printing too much" in result.output and len(result.output) < 1500
    assert await session.output("1 + 1") == "2"


async def test_one_oversized_allocation_fails_and_variables_stay(open_session):
    session = await open_session(memory_mb=200)
    result = await session.run("kept = 1; bytearray(400 << 20)")
    assert (result.status, result.kernel_lost) == ("out_of_memory", False)
    assert "200 MB" in result.output
    assert await session.output("kept") == "1"


async def test_a_kernel_whose_variables_fill_its_memory_is_replaced(open_session):
    session = await open_session(memory_mb=200)
    result = await session.run("kept = []\nfor _ in range(500_000): kept.append(bytes(999))")
    assert (result.status, result.kernel_lost) == ("out_of_memory", True)
    assert await session.output("len(bytes(50 << 20))") == str(50 << 20)


@pytest.mark.parametrize(
    "hog",
    [
        "hold()",
        "os.setsid(); os.fork() and os._exit(0); hold()",
        "threading.Timer(0.05, hold).start(); ctypes.CDLL(None).pthread_exit(None)",
    ],
    ids=["children", "daemons", "first thread gone"],
)
async def test_memory_is_limited_for_all_processes_together(open_session, hog):
    session = await open_session(memory_mb=200)
    result = await session.run(f"""
        import ctypes, os, threading, time
        def hold():
            held = b"x" * (80 << 20); time.sleep(60); os._exit(0)
        for _ in range(4):
            if os.fork() == 0:
                {hog}
        time.sleep(50)
    """)
    assert (result.status, result.kernel_lost) == ("out_of_memory", True)


async def test_memory_shared_by_forks_counts_once(open_session):
    session = await open_session(memory_mb=200)
    await session.output("""
        import os, time
        shared = b"x" * (80 << 20)
        for _ in range(4):
            if os.fork() == 0:
                time.sleep(1); os._exit(0)
        _ = [os.wait() for _ in range(4)]
    """)


@pytest.mark.parametrize(
    "bomb",
    [
        "for _ in range(6): os.fork() or os.setsid()",
        "for _ in range(64): threading.Thread(target=time.sleep, args=[50]).start()",
    ],
)
async def test_a_fork_bomb_ends_only_its_own_kernel(open_session, neighbour, bomb):
    session = await open_session(processes=20)
    other = neighbour(session)
    await other.output("kept = 1")
    result = await session.run(f"import os, threading, time\n{bomb}\ntime.sleep(50)")
    assert (result.status, result.kernel_lost) == ("limit", True)
    assert "20 processes" in result.output
    assert await other.output("kept") == "1"


async def test_one_file_cannot_exceed_the_disk_limit(open_session):
    session = await open_session(disk_mb=8)
    result = await session.run("open('large', 'wb').truncate(9 << 20)")
    assert result.status == "error" and "size limit" in result.output


@pytest.mark.parametrize(
    "fill",
    [
        "for n in range(4): open(str(n), 'wb').write(bytes(4 << 20))",
        "for n in range(3000): open(str(n), 'wb').close()",
        "fs = [tempfile.TemporaryFile() for _ in range(4)]; [f.write(bytes(4 << 20)) for f in fs]",
        "os.mkdir('d', 0o300); [open(f'd/{n}', 'wb').write(bytes(4 << 20)) for n in range(4)]",
    ],
    ids=["large files", "empty files", "deleted files", "unlistable folder"],
)
async def test_the_workspace_is_limited_as_a_whole(open_session, fill):
    session = await open_session(disk_mb=8)
    result = await session.run(f"import os, tempfile, time\n{fill}\ntime.sleep(50)")
    assert (result.status, result.kernel_lost) == ("limit", True)
    assert "8 MB" in result.output
    await session.output("import os; os.path.isdir('d') and os.chmod('d', 0o700)")


async def test_a_full_workspace_takes_no_more_until_it_is_cleared(open_session):
    session = await open_session(disk_mb=8)
    session.workspace.mkdir(parents=True)
    (session.workspace / "old").write_bytes(bytes(9 << 20))
    await session.output("import os, pathlib, resource, time; new = pathlib.Path('new')")
    assert "size limit" in (await session.run("new.write_text('x')")).output
    lift = "resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 8 << 20))"
    assert (await session.run(lift)).status == "error"
    output = await session.output("""
        os.remove("old")
        while resource.getrlimit(resource.RLIMIT_FSIZE)[0] == 0:
            time.sleep(0.02)
        new.write_text("x")
    """)
    assert output == "1"


@pytest.mark.parametrize(("depth", "mode"), [(300, 0o700), (1, 0o300)], ids=["deep", "unlistable"])
async def test_a_folder_that_is_hard_to_measure_hides_nothing(open_session, depth, mode):
    session = await open_session(disk_mb=8)
    await session.run(f"import os\nfor _ in range({depth}): os.mkdir('d', {mode}); os.chdir('d')")
    await session.kernel.close()
    await session.output(f"import os, time; os.chdir('d/' * {depth})")
    result = await session.run("for n in range(3000): os.mkdir(str(n))\ntime.sleep(20)")
    assert (result.status, result.kernel_lost) == ("limit", True)

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wakeful.sandbox import CellResult
from wakeful.sandbox.output import Excerpt


async def test_variables_persist_and_a_final_expression_is_shown(session):
    assert await session.run("x = 20") == CellResult("ok", "", "", kernel_lost=False)
    assert await session.output("x + 1") == "21"
    assert await session.output("import asyncio\nawait asyncio.sleep(0, 'a' * 2)") == "'aa'"
    assert await session.output("") == ""


async def test_output_keeps_its_order_across_streams_and_subprocesses(session):
    output = await session.output("""
        import os, sys
        print("a", end=""); print("b", end="", file=sys.stderr)
        os.system("printf c; printf d >/dev/stderr"); print("e")
    """)
    assert output == "abcde"


async def test_closing_stdout_does_not_silence_later_cells(session):
    await session.run("import sys; sys.stdout.close()")
    assert await session.output("print('heard')") == "heard"


async def test_an_error_shows_the_cells_own_lines_and_keeps_variables(session):
    await session.run("def half(n):\n    return n / 0")
    result = await session.run("kept = await local.send('hi')\nhalf(1)")
    assert (result.status, result.error_type) == ("error", "ZeroDivisionError")
    assert "return n / 0" in result.output
    assert "wakeful_runtime" not in result.output and "asyncio" not in result.output
    assert await session.output("kept") == "1"


@pytest.mark.parametrize(
    ("code", "error_type", "words"),
    [
        ("def (", "SyntaxError", "def ("),
        ("import sys; sys.exit(4)", "SystemExit", "SystemExit: 4"),
        ("import sys; await local.send('x'); sys.exit(4)", "SystemExit", "SystemExit: 4"),
        ("input('name? ')", "EOFError", "no keyboard"),
        ("def f(): f()\nf()", "RecursionError", "recursion"),
        ("class A:\n    def __repr__(self): raise KeyError(1)\nA()", "KeyError", "KeyError"),
    ],
)
async def test_a_failing_cell_is_explained_briefly_and_the_kernel_stays(
    session, code, error_type, words
):
    result = await session.run(code)
    assert (result.status, result.error_type, result.kernel_lost) == ("error", error_type, False)
    assert words in result.output and len(result.output) < 2000
    assert await session.output("import gc; gc.collect(); await local.send('x'); 2") == "2"


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("import os; os._exit(3)", "exited with code 3"),
        ("import ctypes; ctypes.string_at(0)", "signal 11"),
        ("import os; os.closerange(3, 100)", "exited"),
    ],
)
async def test_a_cell_that_kills_its_kernel_says_how(session, code, words):
    result = await session.run(f"print('last words')\n{code}")
    assert (result.status, result.kernel_lost, session.kernel.alive) == ("died", True, False)
    assert result.output.startswith("last words\n") and words in result.output
    assert await session.output("1 + 1") == "2"


async def test_a_fork_that_carries_on_neither_calls_nor_ends_the_cell(session):
    output = await session.output("""
        import os
        if child := os.fork():
            print("child exit", os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        else:
            await local.send("from the copy")
    """)
    assert "CallRefused" in output and output.endswith("child exit 1")
    assert session.calls == []
    assert await session.output("os.getpid() == os.getpgrp()") == "True"


async def test_any_text_comes_back_as_valid_unicode(session):
    output = await session.output(
        "import os; print('\\0🙂\\ud800', '\udc00'); _ = os.write(1, b'\\xff')"
    )
    assert output == "\0🙂? \ufffd\n\ufffd"


async def test_long_output_keeps_its_head_and_tail(open_session):
    session = await open_session(output_bytes=100)
    output = await session.output("print('head' + 'x' * 999_991 + 'tail')")
    assert output.startswith("head") and output.endswith("tail")
    assert "999,900 bytes of output left out" in output and len(output) < 200


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("abc", max_size=40)), st.integers(2, 30))
def test_an_excerpt_does_not_depend_on_how_the_output_arrived(chunks, limit):
    excerpt, whole = Excerpt(limit), "".join(chunks)
    for chunk in chunks:
        excerpt.add(chunk.encode())
    lines = excerpt.text().split("\n")
    if len(whole) <= limit:
        assert lines == [whole]
    else:
        head, _, tail = lines
        assert whole.startswith(head) and whole.endswith(tail)
        assert (len(head + tail), excerpt.dropped) == (limit, len(whole) - limit)


ORDINARY_WORK = {
    "python": """
        assert shell("python -c 'import sys, sqlite3; print(sys.prefix)'") == sys.prefix
    """,
    "home and temporary folder": """
        import tempfile
        (Path.home() / "note").write_text("kept")
        with tempfile.NamedTemporaryFile() as file:
            assert Path(file.name).is_relative_to(Path.cwd())
        assert shell("cat ~/note; mktemp >/dev/null") == "kept"
    """,
    "threads": """
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(16) as pool:
            assert sum(pool.map(abs, range(100))) == 4950
    """,
    "asyncio": """
        child = await asyncio.create_subprocess_exec("echo", "hi", stdout=subprocess.PIPE)
        results = await asyncio.gather(child.communicate(), asyncio.to_thread(abs, -1))
        assert results == [(b"hi\\n", None), 1]
    """,
    "asyncio.run": "assert asyncio.run(local.send('hi')) == 1",
    "sqlite3": """
        import sqlite3
        database = sqlite3.connect(Path("data.db").resolve())
        database.executescript("pragma journal_mode=wal; create table t as select 7 as n; vacuum")
        assert database.execute("select n from t").fetchall() == [(7,)]
    """,
    "pandas": """
        import pandas
        pandas.DataFrame({"k": ["a", "a"], "n": [1, 2]}).to_csv("t.csv")
        assert pandas.read_csv("t.csv").groupby("k").n.sum()["a"] == 3
    """,
    "git": """
        shell("git config --global user.name A && git config --global user.email a@example.com")
        shell("git init -q a && cd a && touch f && chmod +x f && git add f && git commit -qm one")
        shell("git clone -q a b && git -C b gc -q")
        assert shell("git -C b log --format=%s") == "one" and os.access("b/f", os.X_OK)
    """,
    "tar": """
        shell("mkdir a b && touch -d @1000 a/f && chmod 750 a/f && ln -s /bin/sh a/link")
        shell("tar czf a.tgz -C a . && tar xzpf a.tgz -C b && cp -a b c")
        assert shell("stat -c '%a %Y' b/f c/f").split() == ["750", "1000"] * 2
    """,
    "files": """
        import mimetypes, shutil
        Path("a").write_text("text"); os.utime("a", (5, 5)); os.truncate("a", 2)
        os.utime("a", (5, 5)); shutil.copy2("a", "b")
        assert (Path("b").read_text(), Path("b").stat().st_mtime) == ("te", 5)
        assert mimetypes.guess_type("a.png")[0] == "image/png"
    """,
    "own modules and pickle": """
        import pickle
        Path("mine.py").write_text("n = 4")
        import mine
        class Point: pass
        assert mine.n == 4 and type(pickle.loads(pickle.dumps(Point()))) is Point
    """,
    "signals to its own processes": """
        child = subprocess.Popen(["sleep", "60"]); child.terminate()
        leader = subprocess.Popen(["sleep", "60"], start_new_session=True); os.killpg(leader.pid, 9)
        assert (child.wait(), leader.wait()) == (-15, -9)
        assert shell("timeout 0.1 sleep 60; echo $?") == "124"
    """,
}


@pytest.mark.parametrize("abi", [None, 1])
async def test_ordinary_work_runs(open_session, neighbour, abi):
    first = await open_session(abi=abi)
    for name, code in ORDINARY_WORK.items():
        session = neighbour(first, name)
        await session.output("""
            import asyncio, os, subprocess, sys
            from pathlib import Path
            def shell(command):
                return subprocess.check_output(command, shell=True, text=True).strip()
        """)
        assert await session.output(code) == "", name


@pytest.mark.parametrize(
    "stream", ["TextIOWrapper(sys.stdout.buffer)", "TextIOWrapper(sys.stdout.detach())"]
)
async def test_a_cell_may_wrap_its_output_anew(session, stream):
    assert await session.output(f"import io, sys; sys.stdout = io.{stream}; print(1); 2") == "1\n2"
    await session.output("sys.stdout = io.StringIO()")
    assert await session.output("print('heard')") == "heard"


async def test_a_cells_changes_to_its_output_end_with_it(session):
    for change in ("sys.stdout.reconfigure(encoding='ascii')", "sys.stdout.write = len"):
        await session.output(f"import sys; {change}")
        assert await session.output("print('é')") == "é"


async def test_a_kernel_starts_with_no_signal_blocked(session):
    assert await session.output("import signal; signal.pthread_sigmask(0, [])") == "set()"


async def test_signals_cut_no_output_short(session):
    output = await session.output("""
        import signal
        signal.signal(signal.SIGALRM, lambda *_: None); signal.setitimer(0, 0.0002, 0.0002)
        print("x" * 900_000); _ = signal.setitimer(0, 0)
    """)
    assert len(output) == 900_000


async def test_a_cell_may_run_a_loop_of_its_own(session):
    output = await session.output("""
        import asyncio
        loop = asyncio.new_event_loop()
        task = loop.create_task(asyncio.sleep(0, 5))
        loop.run_until_complete(task)
    """)
    assert output == "5"


async def test_git_commits_unconfigured_and_cleaning_breaks_no_later_cell(session):
    await session.output("""
        from subprocess import check_call
        check_call("git init -q && git commit -qm one --allow-empty && git clean -qfd", shell=True)
    """)
    await session.output("check_call('mktemp && git commit -qm two --allow-empty', shell=True)")


async def test_a_logger_outlives_a_later_cells_changes_to_its_output(session):
    await session.output("import logging, sys; logging.basicConfig()")
    await session.output("sys.stdout.write = len")
    assert "heard" in await session.output("logging.error('heard')")

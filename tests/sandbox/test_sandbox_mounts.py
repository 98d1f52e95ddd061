"""Every target here is a file that the test itself set up."""

import os
import sys
from pathlib import Path

import pytest

from wakeful.sandbox import Mount, SandboxUnavailable, write_file

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's system calls")


@pytest.fixture
def folder(tmp_path, secret):
    folder = tmp_path / "operator"
    folder.mkdir(mode=0o700)
    for name in ("notes", "other"):
        (folder / name).write_text(secret)
        (folder / name).chmod(0o600)
    return folder


async def denied(session, code):
    return (await session.run(f"import os; {code}")).error_type == "PermissionError"


@pytest.mark.parametrize("abi", [None, 1])
async def test_a_mount_is_read_only_and_for_one_kernel(
    open_session, neighbour, folder, secret, abi
):
    session = await open_session(abi=abi)
    # A writable mount beside it gives a kernel under root its widest capabilities.
    (folder.parent / "out").mkdir()
    session.reach = {"mounts": [Mount(folder), Mount(folder.parent / "out", writable=True)]}
    notes = folder / "notes"
    before = notes.stat().st_ctime_ns
    assert await session.output(f"print(open('{notes}').read())") == secret
    assert await session.output(f"import os; _ = os.system('cat {notes}')") == secret
    for code in ("open({}, 'a')", "os.chmod({}, 0o666)", "os.remove({})", "os.truncate({}, 0)"):
        assert await denied(session, code.format(repr(str(notes))))
    assert notes.stat().st_ctime_ns == before
    assert await denied(neighbour(session), f"open('{notes}')")


@pytest.mark.parametrize("abi", [None, 1])
async def test_a_writable_mount_keeps_its_owner_and_mode(open_session, neighbour, folder, abi):
    session = await open_session(abi=abi)
    session.reach = {"mounts": [Mount(folder, writable=True)]}
    await session.output(f"""
        import os, subprocess
        open("{folder}/notes", "w").write("new")
        os.chmod("{folder}/other", 0o700)
        subprocess.run("cd {folder} && git init -q && git add notes", shell=True, check=True)
    """)
    assert (folder / "notes").read_text() == "new"
    found = [each.stat() for each in (folder, folder / "notes", folder / "other")]
    assert [each.st_mode & 0o777 for each in found] == [0o700, 0o600, 0o700]
    assert {each.st_uid for each in found} == {os.getuid()}
    assert await denied(session, f"os.chmod('{folder.parent}', 0o777)")
    assert await denied(neighbour(session), f"os.chmod('{folder}', 0o777)")


async def test_a_mounted_file_opens_nothing_beside_it(session, folder):
    session.reach = {"mounts": [Mount(folder / "notes", writable=True)]}
    await session.output(f"open('{folder}/notes', 'w').write('new')")
    assert (folder / "notes").read_text() == "new"
    assert await denied(session, f"open('{folder}/other')")


async def test_an_unsafe_or_missing_mount_is_refused_by_name(session, home, folder, tmp_path):
    (home / "inner").mkdir()
    (tmp_path / "shortcut").symlink_to(home)
    (tmp_path / "elsewhere").mkdir()
    (folder / "planted").symlink_to(tmp_path / "elsewhere")
    unsafe = [home, tmp_path, home / "inner", tmp_path / "shortcut", tmp_path / "missing"]
    for mounts in (
        *([Mount(path)] for path in [*unsafe, Path("/proc")]),
        [Mount(Path(sys.prefix, "lib"), writable=True)],
        [Mount(folder, writable=True), Mount(folder / "planted")],
    ):
        with pytest.raises(SandboxUnavailable, match=f"The mount {mounts[-1].path} "):
            await session.sandbox.open_kernel(session.workspace, mounts=mounts)


async def test_libraries_are_imported_even_when_filled_later(session, home):
    shared = home / "packages"
    shared.mkdir(mode=0o700)
    (shared / "early.py").write_text("value = 1")
    session.reach = {"library": [session.workspace / ".packages", shared]}

    async def install(name, arguments):
        write_file(session.workspace, ".packages/late.py", b"value = 2")

    assert (await session.run("import early, late")).error_type == "ModuleNotFoundError"
    code = "import colorsys; await local.send('install'); import late; early.value + late.value"
    assert (await session.run(code, on_call=install)).output == "3\n"
    assert await session.output("""import os; os.system("python -c 'import early, late'")""") == "0"
    assert await denied(session, f"open('{shared}/early.py', 'a')")


async def test_a_library_never_opens_the_home(session, home, secret):
    (home / "token").write_text(secret)
    await session.output(f"import os; os.symlink('{home}', '.packages')")
    await session.kernel.close()
    session.reach = {"library": [session.workspace / ".packages"]}
    assert await denied(session, "open('.packages/token')")
    for folder in (home, session.workspace.parent, home / "missing"):
        with pytest.raises(SandboxUnavailable, match=f"The library {folder} "):
            await session.sandbox.open_kernel(session.workspace, library=[folder])


@pytest.mark.skipif(os.geteuid() != 0, reason="only root hands capabilities on")
async def test_no_kernel_keeps_the_brokers_capability(session, folder):
    session.reach = {"mounts": [Mount(folder, writable=True)]}
    pid = await session.output("import os; os.getpid()")
    fields = dict(
        line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines()
    )
    assert all(int(fields[name], 16) & ~0b110 == 0 for name in ("CapPrm", "CapInh", "CapAmb"))

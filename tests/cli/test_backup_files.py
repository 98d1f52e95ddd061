import io
import os
import random
import stat
import subprocess
import tarfile
from contextlib import closing

import pytest
from rich.status import Status

from wakeful.errors import InvalidError
from wakeful.sandbox import tree
from wakeful.sandbox.linux.privileges import hand_over
from wakeful_cli.backup.packing import Packer
from wakeful_cli.backup.report import Report
from wakeful_cli.backup.unpacking import unpack


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "old/main").mkdir(parents=True)
    (tmp_path / "new").mkdir()
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/file").write_text("not the agent's")
    yield tmp_path / "old/main"
    for name in ("old", "new"):
        tree.remove(tmp_path / name)


def pack(workspace, output=None):
    output, report = output or io.BytesIO(), Report(Status(""))
    packer = Packer(output, report)
    packer.add(workspace)
    packer.finish()
    return output.getvalue(), report.notes


def restore(data, tmp_path):
    unpack(io.BytesIO(data), tmp_path / "new", Report(Status("")))
    return tmp_path / "new/main"


def described(root):
    found = {}
    for entry in tree.walk(root):
        s = entry.status
        size = None if entry.is_folder else (s.st_size, s.st_nlink)
        found[entry.path] = s.st_mode, s.st_mtime_ns, size
    return found


def nest(folder, depth, name="d"):
    with closing(tree.Cursor(folder)) as cursor:
        for _ in range(depth):
            os.mkdir(name, dir_fd=cursor.folder)
            cursor.enter(name)
        os.symlink("the bottom", "link", dir_fd=cursor.folder)


def test_every_kind_of_entry_comes_back_as_it_was(workspace, tmp_path):
    names = ["new\nline", "-rf", " ", "é" * 120, os.fsdecode(b"\xff\xfe"), "back\\slash"]
    contents = {name: random.Random(n).randbytes(n * 300_001) for n, name in enumerate(names)}
    for name, data in contents.items():
        (workspace / name).write_bytes(data)
    (workspace / "-rf").chmod(0o751)
    os.utime(workspace / "-rf", ns=(0, -1_500_000_001))
    (workspace / "empty").mkdir()
    (workspace / "absolute").symlink_to(tmp_path / "outside")
    (workspace / "dangling").symlink_to(os.fsdecode(b"../\xff/"))
    os.mkfifo(workspace / "fifo")
    (workspace / "locked").mkdir()
    (workspace / "locked/file").write_text("locked in")
    (workspace / "twin").hardlink_to(workspace / "locked/file")
    (workspace / "locked/file").chmod(0)
    (workspace / "locked").chmod(0)
    before = described(workspace)

    data, notes = pack(workspace)
    restored = restore(data, tmp_path)

    assert notes == []
    assert len(before) == 14
    assert described(restored) == before == described(workspace)
    assert {name: (restored / name).read_bytes() for name in names} == contents
    assert (restored / "absolute").readlink() == tmp_path / "outside"
    assert b"not the agent's" not in data
    (restored / "twin").chmod(0o600)
    assert (restored / "twin").read_text() == "locked in"


def test_holes_take_no_room_and_tar_reads_them_too(workspace, tmp_path):
    with (workspace / "sparse").open("wb") as file:
        file.seek(1 << 33)
        file.write(b"middle")
        file.truncate(1 << 34)
    data, _ = pack(workspace)
    assert len(data) < 1 << 20
    subprocess.run(["tar", "-x", "-f", "-", "-C", tmp_path / "outside"], input=data, check=True)
    for copy in (restore(data, tmp_path) / "sparse", tmp_path / "outside/main/sparse"):
        assert (copy.stat().st_size, copy.stat().st_blocks < 4096) == (1 << 34, True)
        with copy.open("rb") as file:
            file.seek((1 << 33) - 1)
            assert file.read(8) == b"\0middle\0"


def test_deep_nesting_is_kept_and_a_path_past_the_limit_is_named(workspace, tmp_path):
    nest(workspace, 2500)
    expected = described(workspace).keys()
    nest(workspace, 100, "x" * 255)
    data, notes = pack(workspace)
    assert described(restore(data, tmp_path)).keys() > expected
    assert len(notes) == 1
    assert "its path is over 16,384 characters" in notes[0]


def test_a_deep_locked_workspace_is_removed_and_nothing_outside_it(workspace, tmp_path):
    nest(workspace, 5000)
    (workspace / "out").symlink_to(tmp_path / "outside")
    (workspace / "d").chmod(0)
    tree.remove(workspace)
    assert not workspace.exists()
    assert (tmp_path / "outside/file").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="Only root hands workspaces over.")
def test_a_deep_workspace_is_handed_over_and_nothing_outside_it(workspace, tmp_path):
    nest(workspace, 2500)
    (workspace / "out").symlink_to(tmp_path / "outside")
    hand_over(workspace, 60917)
    assert {entry.status.st_uid for entry in tree.walk(workspace)} == {60917}
    assert (tmp_path / "outside").stat().st_uid == 0


def test_a_folder_swapped_for_a_link_is_not_followed(workspace, tmp_path):
    class Swapping(io.BytesIO):
        def write(self, data):
            if b"main/folder/" in data and not (workspace / "folder").is_symlink():
                (workspace / "folder").rmdir()
                (workspace / "folder").symlink_to(tmp_path / "outside")
            return super().write(data)

    (workspace / "folder").mkdir()
    data, notes = pack(workspace, Swapping())
    assert b"not the agent's" not in data
    assert notes == ["Left out main/folder: it was replaced while it was read."]


def test_a_folder_moved_under_the_walk_does_not_lead_it_out(workspace):
    (workspace.parent / "other").mkdir()
    (workspace / "a/b/c").mkdir(parents=True)
    left = []
    for entry in tree.walk(workspace):
        if entry.name == "c" and not entry.leaving:
            (workspace / "a/b").rename(workspace / "b")
        if entry.leaving and entry.name in ("a", "main"):
            left.append(os.path.samestat(os.lstat(entry.name, dir_fd=entry.parent), entry.status))
    assert left == [True, True]


def test_a_file_that_shrinks_meanwhile_is_named_and_spoils_no_other(workspace, tmp_path):
    class Shrinking(io.BytesIO):
        def write(self, data):
            if b"main/log" in data:
                (workspace / "log").write_text("")
            return super().write(data)

    for name in ("a", "log", "z"):
        (workspace / name).write_text(name * 1000)
    data, notes = pack(workspace, Shrinking())
    restored = restore(data, tmp_path)
    assert notes == ["A background process changed main/log while it was read."]
    assert [(restored / name).read_text() for name in "az"] == ["a" * 1000, "z" * 1000]


def test_no_file_comes_back_setuid(workspace, tmp_path):
    (workspace / "tool").touch()
    (workspace / "tool").chmod(0o6755)
    assert stat.S_IMODE((restore(pack(workspace)[0], tmp_path) / "tool").stat().st_mode) == 0o755


@pytest.mark.parametrize("name", ["../outside/new", "main/../../outside/new", "main/link/new", "x"])
def test_an_entry_that_is_not_in_a_workspace_is_refused(workspace, tmp_path, name):
    (workspace / "link").symlink_to(tmp_path / "outside")
    data = pack(workspace)[0][: -2 * tarfile.BLOCKSIZE] + tarfile.TarInfo(name).tobuf()
    with pytest.raises(InvalidError, match="is not in a workspace"):
        restore(data, tmp_path)
    assert not (tmp_path / "outside/new").exists()

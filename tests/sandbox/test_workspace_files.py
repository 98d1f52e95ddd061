import errno
import os

import pytest

from wakeful.sandbox import CallRefused, adopt, files, read_file, write_file


@pytest.fixture
def workspace(home):
    workspace = home / "workspaces" / "main"
    workspace.mkdir(parents=True)
    return workspace


@pytest.fixture
def outside(tmp_path, secret):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "canary").write_text(secret)
    yield outside
    assert {each.name: each.read_text() for each in outside.iterdir()} == {"canary": secret}
    assert (outside / "canary").stat().st_uid == os.getuid()


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source" / "inner").mkdir(parents=True)
    (tmp_path / "source" / "inner" / "canary").write_text("new")
    return tmp_path / "source"


def test_a_file_is_read_by_any_name_that_stays_inside(workspace):
    write_file(workspace, "a/b", [b"12", b"3"])
    (workspace / "link").symlink_to("a")
    for path in ("a/b", workspace / "a/b", "link/../a/b"):
        assert read_file(workspace, path, max_bytes=3) == b"123"
    with pytest.raises(CallRefused, match="over the limit of 2 bytes"):
        read_file(workspace, "a/b", max_bytes=2)


@pytest.mark.parametrize("path", ["fifo", "", "missing", "a\0b", "\ud800", "loop", "x" * 5000])
def test_what_is_no_file_is_refused_in_one_line(workspace, path):
    os.mkfifo(workspace / "fifo")
    (workspace / "loop").symlink_to("loop")
    with pytest.raises(CallRefused, match=r"\ACannot read .{1,300}\Z"):
        read_file(workspace, path, max_bytes=1)


@pytest.mark.parametrize("raced", [False, True])
def test_no_link_is_followed_out(workspace, outside, source, monkeypatch, raced):
    (workspace / "inner").symlink_to(outside)
    (workspace / "file").symlink_to(outside / "canary")
    if raced:  # As if the links were put there just after the path was resolved.
        monkeypatch.setattr(files.os.path, "realpath", lambda path, **_: os.path.normpath(path))
    for path in (
        "inner/canary",
        outside / "canary",
        os.path.relpath(outside / "canary", workspace),
    ):
        with pytest.raises(CallRefused):
            write_file(workspace, path, b"new")
        with pytest.raises(CallRefused):
            read_file(workspace, path, max_bytes=100)
    with pytest.raises(CallRefused):
        read_file(workspace, "file", max_bytes=100)
    for path in ("inner", "."):
        with pytest.raises(CallRefused):
            adopt(workspace, source, path)


def test_writing_replaces_a_fifo_or_hard_link_and_leaves_no_half(workspace, outside):
    def cut_short():
        yield b"half"
        raise LookupError

    os.mkfifo(workspace / "fifo")
    (workspace / "hard").hardlink_to(outside / "canary")
    for name in ("fifo", "hard"):
        write_file(workspace, name, b"whole")
    with pytest.raises(LookupError):
        write_file(workspace, "hard", cut_short())
    assert [each.read_text() for each in workspace.iterdir()] == ["whole"] * 2


@pytest.mark.parametrize("other_volume", [False, True])
async def test_a_kernel_can_change_what_the_host_put_there(
    session, source, outside, monkeypatch, other_volume
):
    def rename(old, new, real=os.rename, **folders):
        if other_volume and len(set(folders.values())) > 1:
            raise OSError(errno.EXDEV, "another volume")
        real(old, new, **folders)

    monkeypatch.setattr(os, "rename", rename)
    await session.output("import os")
    (source / "inner" / "canary").chmod(0o755)
    (source / "cached").hardlink_to(outside / "canary")
    (source / "link").symlink_to(outside)
    write_file(session.workspace, "a/inner/kept", b"old")
    adopt(session.workspace, source, "a")
    await session.output("""
        for name in ("inner/kept", "inner/canary", "cached", "inner/added"):
            print("!", end="", file=open(f"a/{name}", "a"))
        assert os.access("a/inner/canary", os.X_OK)
    """)
    assert (session.workspace / "a/inner/kept").read_text() == "old!"
    assert (session.workspace / "a/inner/canary").read_text() == "new!"
    assert (session.workspace / "a/link").readlink() == outside
    assert not source.exists()

import os

import pytest

from tests.fakes.provider import cells, prose, sequence
from tests.processes import assert_refused
from wakeful_cli.files import write_new

ECHO = "import glob\nawait local.send('Here.', files=glob.glob('**/*.csv', recursive=True))"


async def test_a_file_goes_in_and_comes_back_beside_what_is_there(wakeful, provider, tmp_path):
    provider.script = sequence(cells(ECHO), prose("Done.\nAll of it."), cells(ECHO), prose(""))
    (file := tmp_path / "sales.csv").write_text("a,b\n")
    await wakeful.up()

    sent = await wakeful.run("send", "--file", file)
    assert (sent.code, sent.out) == (0, "Here.\n")
    listed, to_save, unsent = sent.err.splitlines()
    assert listed.endswith("sales.csv (text/csv, 4 bytes)")
    assert unsent == "(not sent: Done. All of it.)"
    saved = await wakeful.run(*to_save.rpartition("wakeful ")[2].split()[:-1], tmp_path / "out")
    assert saved.code == 0

    await wakeful.run(
        "send", "Again", "--file", file, "--trusted", "-s", "b", "--save-to", tmp_path / "out"
    )
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["a,b\n"] * 2
    sessions = (await wakeful.run("session", "list", "--json")).json["sessions"]
    taint = {each["name"]: each["taint"] for each in sessions}
    assert taint == {"main": ["attachment:sales.csv"], "b": []}


async def test_a_bad_file_is_refused_before_it_is_read(wakeful, tmp_path):
    for name, size in (("huge", 1 << 40), ("large", 15 << 20)):
        (tmp_path / name).touch()
        os.truncate(tmp_path / name, size)
    os.mkfifo(tmp_path / "pipe")
    for names, words in (
        (["huge"], "huge has"),
        (["large", "large"], "20 MiB"),
        (["absent"], "absent: No such file"),
        (["pipe"], "not a regular file"),
    ):
        options = [f"--file={tmp_path / name}" for name in names]
        assert_refused(await wakeful.run("send", *options), words)
    assert_refused(await wakeful.run("send"), "TEXT")
    assert_refused(await wakeful.run("send", "hi", "--save-to", tmp_path / "huge"), "folder")


@pytest.mark.parametrize("name", ["../up", "..", "", ".profile", ". .x", "link", "é" * 300])
def test_a_saved_file_is_new_plain_and_in_its_folder(tmp_path, name):
    (folder := tmp_path / "out").mkdir()
    (folder / "link").symlink_to(tmp_path / "elsewhere")
    paths = [write_new(folder, name, data) for data in (b"one", b"two")]
    assert [path.read_bytes() for path in paths] == [b"one", b"two"]
    assert all(path.parent == folder and not path.name.startswith(".") for path in paths)
    assert list(tmp_path.iterdir()) == [folder]

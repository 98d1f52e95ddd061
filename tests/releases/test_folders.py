"""Reading, validating and writing releases."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.releases.operating import DEFAULT, HOOK, files_with, skill
from wakeful import behavior
from wakeful.errors import InvalidError

SKILL = "skills/pdf/SKILL.md"


def release_with(changes):
    return behavior.validate(behavior.release_of(files_with(changes)))


@pytest.fixture
def folder(tmp_path):
    behavior.write_files(behavior.contents(DEFAULT), tmp_path)
    return tmp_path


@pytest.mark.parametrize("line_end", [b"\r\n", b"\r"])
def test_line_ends_marks_and_litter_do_not_change_the_id(folder, line_end):
    for file in DEFAULT.files:
        (folder / file.path).write_bytes(b"\xef\xbb\xbf" + file.data.replace(b"\n", line_end))
    litter = [".git/HEAD", ".DS_Store", ".env", "hooks/__pycache__/a.pyc", "soul.md~", "#soul.md#"]
    behavior.write_files(dict.fromkeys([*litter, "hooks/.attention.py.swp"], b"x"), folder)
    (folder / ".#soul.md").symlink_to("me@host.1")
    (folder / "skills/empty").mkdir(parents=True)
    assert behavior.read_folder(folder) == DEFAULT


@settings(derandomize=True, deadline=None)
@given(st.binary() | st.text("a\r\n\ufeff").map(str.encode), st.randoms(use_true_random=False))
def test_a_release_made_from_a_release_is_the_same_one(data, random):
    release = release_with({"notes": data})
    files = random.sample(list(release.files), len(release.files))
    assert behavior.release_of(files) == release != DEFAULT


def test_what_is_not_text_keeps_its_bytes():
    files = {"logo.png": b"\x89PNG\r\n", "form.pdf": b"%PDF-1.4\r\n"}
    assert files.items() <= behavior.contents(release_with(files)).items()


BAD = [
    (HOOK, "def f():\n    (", "syntax error on line 2"),
    (HOOK, "return 1", "syntax error"),
    (HOOK, "x = " + "-" * 100_000 + "1", "too deeply"),
    (HOOK, "#" * 300_000, "256 KiB"),
    (HOOK, None, "missing"),
    ("soul.md", None, "missing"),
    ("soul.md", " \n", "empty"),
    ("soul.md", "Be kind.".encode("utf-16"), "not UTF-8"),
    ("soul.md", "é" * 3001, "6,000"),
    ("CONTRACT.md", None, "missing"),
    ("../outside.md", "x", "inside the folder"),
    ("/etc/outside", "x", "inside the folder"),
    ("hooks/../../x", "x", "inside the folder"),
    ("Soul.md", "x", "only in case"),
    ("soul.md/x", "x", "which is a file"),
    ("big.bin", bytes((1 << 20) + 1), "1 MiB"),
    ("conftest.py", "", "how checks are run"),
    ("checks/conftest.py", "", "how checks are run"),
    ("pytest.ini", "", "how checks are run"),
    ("sitecustomize.py", "", "belongs in"),
    ("pytest.py", "", "belongs in"),
    ("wakeful_runtime/__init__.py", "", "belongs in"),
    ("pytest.abi3.so", "", "compiled"),
    ("skills", "", "must be a folder"),
    ("skills/loose.md", "", "skill's own folder"),
    ("skills/My_Skill/SKILL.md", "---\nname: My_Skill\ndescription: x\n---\n", "lower-case"),
    (SKILL, "# No front matter", "must start with"),
    (SKILL, "---\nname: other\ndescription: x\n---\n", "name: pdf"),
    (SKILL, "---\nname: pdf\n---\n", "description"),
    (SKILL, "---\nname: pdf\ndescription: [a]\n---\n", "description"),
    (SKILL, f"---\nname: pdf\ndescription: {'x' * 1025}\n---\n", "1,024"),
    (SKILL, "---\nname: pdf\ndescription: a: b\n---\n", "bad YAML on line 3"),
    (SKILL, '---\nname: pdf\ndescription: "\\ud800"\n---\n', "not text"),
    (SKILL, f"---\n{'[' * 900}\n---\n", "bad YAML"),
]


@pytest.mark.parametrize("path, data, cause", BAD, ids=[f"{bad[0]}: {bad[2]}" for bad in BAD])
def test_a_bad_file_is_refused_by_name(path, data, cause):
    with pytest.raises(InvalidError, match=f"^{re.escape(path)} .*{cause}"):
        release_with({path: data})


@pytest.mark.parametrize(
    "changes, cause",
    [
        ({f"data/{n}": bytes(1 << 20) for n in range(8)}, "data/7 .*8 MiB"),
        ({f"data/{n}": "" for n in range(500)}, "data/496 .*500 files"),
        ({"skills/pdf/tool.py": ""}, f"{SKILL} is missing"),
        ({k: v for n in "abcdef" for k, v in skill(n, "x" * 1000).items()}, "skills/a/SKILL.md"),
    ],
)
def test_a_release_that_is_bad_as_a_whole_is_refused(changes, cause):
    with pytest.raises(InvalidError, match=cause):
        release_with(changes)


@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda path: path.symlink_to("../soul.md"), "is a link"),
        (lambda path: path.symlink_to(".."), "is a link"),
        (os.mkfifo, "is not an ordinary file"),
    ],
)
def test_only_ordinary_files_are_read(folder, make, cause):
    make(folder / "hooks/odd")
    with pytest.raises(InvalidError, match=f"hooks/odd {cause}"):
        behavior.read_folder(folder)


def test_a_skill_is_listed_by_its_front_matter():
    text = "---\nname: 2048\ndescription: >\n  Plays\n  well.\nmetadata: {a: b}\n---\nBody\n---\n"
    release = release_with({"skills/2048/SKILL.md": text})
    assert behavior.skills_of(release) == [behavior.Skill("2048", "Plays well.")]


def test_skills_are_installed_alone_and_once_and_can_be_imported(tmp_path):
    files = skill("pdf-tools") | {"skills/pdf-tools/pages.py": "COUNT = 3\n"}
    releases = [release_with(files | {"soul.md": f"Soul {n}."}) for n in range(8)]
    with ThreadPoolExecutor(8) as threads:
        (folder,) = set(threads.map(lambda each: behavior.install_skills(each, tmp_path), releases))
    assert list(tmp_path.iterdir()) == [folder]
    assert list(folder.iterdir()) == [folder / "skills"]
    assert (folder / "skills/pdf-tools/SKILL.md").is_file()
    code = "import skills.pdf_tools.pages as p; print(p.COUNT)"
    assert subprocess.check_output([sys.executable, "-Bc", code], cwd=folder) == b"3\n"
    assert behavior.install_skills(DEFAULT, tmp_path) != folder


def test_a_difference_is_a_patch_that_git_applies(folder):
    long = "".join(f"{n}\n" for n in range(6000))
    old = release_with({"gone.md": "x\n", "long.txt": long})
    new = release_with({"soul.md": "No\x0cline end", "new.md": "y\n", "long.txt": long + "!\n"})
    behavior.write_files(behavior.contents(old), folder)
    patch = "".join(each.diff for each in behavior.differences(old, new))
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=folder, check=True)
    assert behavior.read_folder(folder) == new

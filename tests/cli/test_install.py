"""The distribution works away from the checkout. Its dependencies are borrowed, to stay offline."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.processes import Installation, model

CHECKOUT = Path(__file__).parents[2]


def run(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def wheel(folder):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, cwd=CHECKOUT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """A repository of the files as they are now, committed or not."""
    run(sys.executable, "-m", "build", "--no-isolation", "--sdist", "-o", folder, cwd=CHECKOUT)
    run("tar", "xf", next(folder.glob("*.tar.gz")), cwd=folder)
    repository = next(path for path in folder.iterdir() if path.is_dir())
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@localhost"]
    run(*git, "init", cwd=repository)
    run(*git, "add", ".", cwd=repository)
    run(*git, "commit", "--no-gpg-sign", "--message", "Everything", cwd=repository)
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
async def test_an_installed_copy_answers_a_message(tmp_path, provider, source):
    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv, cwd=tmp_path)
    [packages] = venv.glob("lib/*/site-packages")
    # A plain path does not bring in the editable install's own .pth file.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    python = venv / "bin/python"
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    run(python, "-m", "pip", "install", *offline, source(tmp_path / "source"), cwd=tmp_path)
    imported = run(python, "-c", "import wakeful; print(wakeful.__file__)", cwd=tmp_path)
    assert Path(imported.strip()).is_relative_to(packages)

    async with Installation(tmp_path, model(provider), program=venv / "bin/wakeful") as wakeful:
        await wakeful.up()
        assert (await wakeful.run("send", "@say installed")).out == "installed\n"


def test_make_installs_with_pip_when_uv_fails(tmp_path):
    (tmp_path / "bin").mkdir()
    for name, script in {"uv": "exit 1", "pip": 'echo "$@" >> "$0.log"'}.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    run("make", f"VENV={tmp_path}", tmp_path / ".dev", cwd=CHECKOUT)
    assert "-c constraints.txt -e .[dev]" in (tmp_path / "bin/pip.log").read_text()

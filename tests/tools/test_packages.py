import asyncio
import io
import json
import tarfile
import zipfile

import pytest

from tests.fakes.web import Caller
from wakeful.errors import RefusedError
from wakeful.home import Home
from wakeful.sections.tools import PackagesSettings
from wakeful_cli import packages
from wakeful_cli.grammar.root import app
from wakeful_turns.tools.declaring import ToolError


def publish(site, name, filename, data):
    site.page(f"/simple/{name}/", f'<a href="/{filename}">{filename}</a>')
    return site.page(f"/{filename}", data, "application/octet-stream")


def publish_wheel(site, name, version="1.0", requires=(), files=None):
    record = f"{name}-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
    files = {
        **(files or {f"{name}.py": ""}),
        f"{record}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
        f"{record}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{record}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{record}/RECORD"])
    with zipfile.ZipFile(data := io.BytesIO(), "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
    return publish(site, name, f"{name}-{version}-py3-none-any.whl", data.getvalue())


def publish_source(site, name, marker):
    """Building it makes `marker`."""
    files = {
        "pyproject.toml": '[build-system]\nrequires=[]\nbuild-backend="b"\nbackend-path=["."]',
        "b.py": f"open({str(marker)!r}, 'w')",
    }
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(f"{name}-1.0/{path}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return publish(site, name, f"{name}-1.0.tar.gz", data.getvalue())


@pytest.fixture
def caller(site, tmp_path):
    caller = Caller(tmp_path)
    caller.index_url = site.url("/simple")
    return caller


async def test_a_package_and_its_dependencies_land_in_the_workspace(site, caller, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    publish_wheel(site, "top", requires=["base"], files={"top.py": code, "a.pth": "import top"})
    publish_wheel(site, "base", "2.1")
    plan = await caller.plan("packages.install", names=["Top >= 1"])
    assert (plan.effect, plan.taint) == ("irreversible", "package:top")
    assert not site.requests
    done = await caller.call("packages.install", names=["Top >= 1"])
    assert done.value == ["base==2.1", "top==1.0"]
    assert {path.name for path in caller.workspace.glob(".packages/*.py")} == {"top.py", "base.py"}
    assert not (tmp_path / "ran").exists()
    assert not caller.leftovers


@pytest.mark.parametrize("wanted", ["source", "carrier"])
async def test_source_is_never_built_even_if_a_wheel_names_its_url(site, caller, tmp_path, wanted):
    url = publish_source(site, "source", tmp_path / "ran")
    publish_wheel(site, "carrier", requires=[f"source @ {url}"])
    with pytest.raises(ToolError, match="Nothing was installed"):
        await caller.call("packages.install", names=[wanted])
    assert not (tmp_path / "ran").exists()
    assert not [*caller.workspace.iterdir(), *caller.leftovers]


async def test_a_dependency_from_outside_the_index_is_refused(site, caller):
    publish_wheel(site, "carrier", requires=[f"base @ {publish_wheel(site, 'base')}"])
    with pytest.raises(ToolError, match="outside the index"):
        await caller.call("packages.install", names=["carrier"])


async def test_a_link_in_place_of_the_folder_is_not_followed(site, caller, tmp_path):
    publish_wheel(site, "top")
    (outside := tmp_path / "outside").mkdir()
    (caller.workspace / ".packages").symlink_to(outside)
    with pytest.raises(ToolError, match="outside the workspace"):
        await caller.call("packages.install", names="top")
    assert not list(outside.iterdir())


@pytest.mark.parametrize(
    "name",
    ["", "-e.", "--pre", "./a", "a.whl", "a.tar.gz", "a @ http://a.test/", "a b", "a\n-r", "a;b"],
)
async def test_only_plain_requirements_are_taken(caller, name):
    with pytest.raises(ToolError, match="package's name"):
        await caller.plan("packages.install", names=["fine[extra]>=1,<2.*", name])


async def test_the_operator_adds_upgrades_and_lists(site, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("WAKEFUL_HOME", str(tmp_path))
    monkeypatch.setenv("WAKEFUL_PACKAGES__INDEX_URL", site.url("/simple"))
    publish_wheel(site, "top", files={"top/__init__.py": "", "top/old.py": ""})
    await asyncio.to_thread(app, ["packages", "add", "top"], standalone_mode=False)
    assert capsys.readouterr().out == "top  1.0\n"

    publish_wheel(site, "top", "2.0")
    settings = PackagesSettings(index_url=site.url("/simple"))
    assert await packages.add(Home(tmp_path), settings, ["top"]) == ["top==2.0"]
    kept = {path.name for path in (tmp_path / "packages").iterdir()}
    assert kept == {"top.py", "top-2.0.dist-info"}
    app(["packages", "list", "--json"], standalone_mode=False)
    listed = json.loads(capsys.readouterr().out)
    assert listed == {"packages": [{"name": "top", "version": "2.0"}]}

    with pytest.raises(RefusedError, match="No matching distribution found for absent"):
        await packages.add(Home(tmp_path), settings, ["absent"])

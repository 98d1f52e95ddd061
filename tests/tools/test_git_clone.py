import asyncio
import os
import random
import subprocess

import pytest
import trustme
from aiohttp import web

from tests.fakes.web import Caller, serving
from wakeful_turns.tools.declaring import ToolError

ENVIRONMENT = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}


def git(folder, *arguments, given=b""):
    command = ["git", "-c", "user.name=A", "-c", "user.email=a@a.test", *arguments]
    return subprocess.run(
        command, cwd=folder, env=ENVIRONMENT, input=given, check=True, capture_output=True
    ).stdout


def commit(folder, name, data):
    (folder / name).write_bytes(data)
    git(folder, "add", name)
    git(folder, "commit", "-m", f"Add {name}")


@pytest.fixture
def origin(tmp_path):
    git(tmp_path, "init", "origin")
    commit(tmp_path / "origin", "README", b"Hello\n")
    return tmp_path / "origin"


@pytest.fixture
async def site(origin, tmp_path, monkeypatch):
    async def upload_pack(request):
        command = [origin, "upload-pack", "--stateless-rpc"]
        if request.method == "GET":
            refs = await asyncio.to_thread(git, *command, "--advertise-refs", ".")
            body, kind = b"001e# service=git-upload-pack\n0000" + refs, "advertisement"
        else:
            wanted = await request.read()
            body, kind = await asyncio.to_thread(git, *command, ".", given=wanted), "result"
        return web.Response(body=body, content_type=f"application/x-git-upload-pack-{kind}")

    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    async with serving(authority.issue_cert("git.test")) as site:
        site.on("/tool.git/info/refs", upload_pack)
        site.on("/tool.git/git-upload-pack", upload_pack)
        yield site


@pytest.fixture
def caller(tmp_path):
    return Caller(tmp_path, allow_hosts=["git.test", "other.test"])


@pytest.fixture
def url(site):
    return site.url("/tool.git", "git.test")


async def test_a_clone_comes_from_the_checked_address_into_the_workspace(caller, url):
    plan = await caller.plan("git.clone", url=url)
    assert (plan.effect, plan.bare, plan.urls, plan.taint) == ("write", True, [url], "web:git.test")
    assert (await caller.call("git.clone", url=url)).value == "tool"
    clone = caller.workspace / "tool"
    assert (clone / "README").read_text() == "Hello\n"
    assert b"Add README" in git(clone, "log")
    assert "proxy" not in (clone / ".git/config").read_text()
    assert caller.looked_up == ["git.test"]
    assert not caller.leftovers


async def test_the_operators_configuration_and_submodules_are_not_used(
    caller, site, url, origin, tmp_path, monkeypatch
):
    head = git(origin, "rev-parse", "HEAD").decode().strip()
    git(origin, "update-index", "--add", "--cacheinfo", f"160000,{head},inner")
    commit(origin, ".gitmodules", b'[submodule "inner"]\npath = inner\nurl = ../inner.git\n')
    commit(origin, ".gitattributes", b"README filter=lfs\n")
    (tmp_path / ".gitconfig").write_text(
        '[http]\nextraHeader = "Authorization: mine"\n[filter "lfs"]\nsmudge = echo filtered\n'
    )
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / ".gitconfig"))
    await caller.call("git.clone", url=url, path="code/here")
    clone = caller.workspace / "code/here"
    assert (clone / "README").read_text() == "Hello\n"
    assert not (clone / ".git/hooks").exists()
    assert all(request.target.startswith("/tool.git/") for request in site.requests)
    assert not any("Authorization" in request.headers for request in site.requests)


async def test_a_redirect_is_not_followed(caller, site):
    site.redirect("/moved/info/refs", "/tool.git/info/refs?service=git-upload-pack")
    with pytest.raises(ToolError, match="redirects"):
        await caller.call("git.clone", url=site.url("/moved", "git.test"))
    assert len(site.requests) == 1


async def test_a_certificate_for_another_name_is_refused(caller, site):
    with pytest.raises(ToolError, match="certificate"):
        await caller.call("git.clone", url=site.url("/tool.git", "other.test"))


async def test_a_private_repository_fails_without_a_prompt(caller, site):
    site.page("/closed/info/refs", "", status=401, headers={"WWW-Authenticate": "Basic"})
    with pytest.raises(ToolError, match="no public repository"):
        await caller.call("git.clone", url=site.url("/closed", "git.test"))


@pytest.mark.parametrize("url", ["http://git.test/a", "git@git.test:a", "--version", "ext::a", "."])
async def test_only_https_is_cloned(caller, url):
    with pytest.raises(ToolError, match="https://"):
        await caller.plan("git.clone", url=url)


async def test_a_clone_replaces_nothing(caller, url):
    (caller.workspace / "tool").mkdir()
    with pytest.raises(ToolError, match="there already"):
        await caller.call("git.clone", url=url)


async def test_a_clone_over_the_size_limit_leaves_nothing(caller, url, origin):
    commit(origin, "large", random.Random(1).randbytes(2 << 20))
    caller.settings["download_mb"] = 1
    with pytest.raises(ToolError, match="limit of 1 MiB"):
        await caller.call("git.clone", url=url)
    assert not [*caller.workspace.iterdir(), *caller.leftovers]


async def test_a_clone_that_stalls_is_ended(caller, site):
    site.hang("/slow/info/refs")
    caller.settings["download_seconds"] = 0.5
    with pytest.raises(ToolError, match="took more than"):
        await caller.call("git.clone", url=site.url("/slow", "git.test"))
    assert not caller.leftovers

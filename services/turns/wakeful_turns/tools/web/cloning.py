"""`git.clone`."""

import os
import shutil
from functools import partial
from pathlib import Path
from typing import Any

from yarl import URL

from wakeful.sandbox import adopt
from wakeful.sections.tools import WebSettings
from wakeful_turns.tools.declaring import (
    Arguments,
    Done,
    Permit,
    Plan,
    Scope,
    Tool,
    ToolError,
    declared,
)
from wakeful_turns.tools.web import placing, programs
from wakeful_turns.tools.web.addresses import Guard
from wakeful_turns.tools.web.answers import source_of
from wakeful_turns.tools.web.tunnel import tunnel

# With no configuration there is no credential helper, and no filter such as LFS.
_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "https",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_TERMINAL_PROMPT": "0",
}
_CERTIFICATES = {"SSL_CERT_FILE": "GIT_SSL_CAINFO", "SSL_CERT_DIR": "GIT_SSL_CAPATH"}


class Clone(Arguments):
    url: str
    path: str | None = None


CLONE = declared("git.clone", Clone)


def clone_tool(settings: WebSettings, guard: Guard) -> Tool:
    async def plan(scope: Scope, call: Clone) -> Plan:
        if not call.url.strip().lower().startswith("https://") or "?" in call.url:
            raise ToolError("`url` should start with https:// and have no query.")
        url = guard.admit(scope, call.url)
        name = placing.name_in(url, "repository").removesuffix(".git")
        path = placing.relative_path(scope, name if call.path is None else call.path)
        _refuse_taken(scope, path)
        summary, arguments = f"Clone {url} into {path}", {"url": url, "path": path}
        return Plan("write", summary, arguments, urls=[url], bare=True, taint=source_of(url))

    async def perform(scope: Scope, arguments: dict[str, Any], permit: Permit) -> Done:
        url, path = arguments["url"], arguments["path"]
        addresses = await guard.addresses(scope, url)
        async with programs.staging(scope.workspace) as folder:
            async with tunnel(addresses, URL(url, encoded=True).port or 443) as proxy:
                ended = await programs.run(_job(settings, url, proxy, folder))
            if not ended.succeeded:
                raise ToolError(_explain(ended.complaint))
            _refuse_taken(scope, path)
            await placing.place(partial(adopt, scope.workspace, folder / "clone", path))
        return Done(path)

    return CLONE.tool(plan, perform)


def _refuse_taken(scope: Scope, path: str) -> None:
    if placing.is_taken(scope, path):
        raise ToolError(f"{path!r} is there already. Remove it, or give another `path`.")


def _job(settings: WebSettings, url: str, proxy: str, folder: Path) -> programs.Job:
    if not (git := shutil.which("git")):
        raise ToolError("git is not installed on the host.")
    options = [f"http.proxy={proxy}", "http.followRedirects=false", f"core.hooksPath={os.devnull}"]
    command = [git, *(word for option in options for word in ("-c", option))]
    command += ["clone", "--quiet", "--template=", "--no-recurse-submodules", "--", url, "clone"]
    trust = {_CERTIFICATES[name]: path for name, path in programs.inherited(*_CERTIFICATES).items()}
    seconds, disk_mb = settings.download_seconds, settings.download_mb
    return programs.Job("The clone", command, seconds, folder, disk_mb, _ENVIRONMENT | trust)


def _explain(complaint: str) -> str:
    if "returned error: 30" in complaint:
        return "The server redirects, which a clone does not follow. Try the URL that ends in .git."
    if "could not read Username" in complaint:
        return "There is no public repository at that URL."
    if "502" in complaint and "CONNECT" in complaint:
        return "The clone failed: no connection could be made."
    return f"The clone failed: {complaint}"

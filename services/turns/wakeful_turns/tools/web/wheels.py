"""Installs wheels into a folder with the host's pip. None of their code runs."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from wakeful.sections.tools import PackagesSettings
from wakeful.text import first_line
from wakeful_turns.tools.declaring import ToolError
from wakeful_turns.tools.web import programs

MOST_NAMES = 50
SECONDS = 900
DISK_MB = 4096

_LONGEST_REQUIREMENT = 200
_VERSION = r"(?:[<>]=?|[=!~]=)[0-9][a-z0-9.*+!]*"
_REQUIREMENT = re.compile(
    rf"[a-z0-9](?:[\w.-]*[a-z0-9])?(?:\[[\w.,-]+\])?(?:{_VERSION}(?:,{_VERSION})*)?",
    re.ASCII | re.IGNORECASE,
)
# pip takes a name that ends so for a file.
_ARCHIVE = re.compile(r"\.(whl|zip|tar(\.\w+)?|t[gbxl]z)(\[|$)", re.IGNORECASE)
_ROUTE = ("SSL_CERT_FILE", "SSL_CERT_DIR", "PIP_CERT", "REQUESTS_CA_BUNDLE")
_PROXIES = ("http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
_CONFIGURATION = (
    "HOME",
    "XDG_CONFIG_HOME",
    "PIP_CONFIG_FILE",
    "PIP_INDEX_URL",
    "PIP_EXTRA_INDEX_URL",
    "PIP_FIND_LINKS",
    "PIP_NO_INDEX",
    "PIP_TRUSTED_HOST",
)


def requirements(names: Sequence[str]) -> list[str]:
    """Checked, and without spaces or repeats."""
    if not 0 < len(names) <= MOST_NAMES:
        raise ToolError(f"Name between 1 and {MOST_NAMES} packages.")
    return list(dict.fromkeys(map(_requirement, names)))


def name_of(requirement: str) -> str:
    """As an index spells it."""
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()


def installed(site: Path) -> list[str]:
    """Such as `pandas==2.2.3`."""
    found = (record.stem.partition("-") for record in site.glob("*.dist-info"))
    return sorted(f"{name_of(name)}=={version}" for name, _, version in found)


async def install(settings: PackagesSettings, wanted: Sequence[str], staging: Path) -> Path:
    """Returns the folder in `staging` that holds `wanted` and all that they depend on."""
    site = staging / "site"
    command = [sys.executable, "-I", str(Path(__file__).with_name("wheels_only.py")), "install"]
    command += ["--only-binary=:all:", "--no-compile", "--no-cache-dir", "--no-input", "--no-user"]
    command += ["--disable-pip-version-check", "--retries=2", f"--target={site}", "--", *wanted]
    job = programs.Job("The install", command, SECONDS, staging, DISK_MB, _environment(settings))
    ended = await programs.run(job)
    if not ended.succeeded:
        raise ToolError(
            f"Nothing was installed. pip, looking only at wheels, said: {ended.complaint}"
        )
    if any(site.glob("*.dist-info/direct_url.json")):
        raise ToolError("Nothing was installed: a dependency comes from outside the index.")
    return site


def _requirement(text: str) -> str:
    compact = re.sub(r" *([<>=!~,\[\]]) *", r"\1", text[: _LONGEST_REQUIREMENT + 1].strip())
    plain = _REQUIREMENT.fullmatch(compact) and not _ARCHIVE.search(compact)
    if not plain or len(text) > _LONGEST_REQUIREMENT:
        raise ToolError(
            f"{first_line(text)!r} should be a package's name, with or without versions, "
            "such as pandas or pandas>=2."
        )
    return compact


def _environment(settings: PackagesSettings) -> dict[str, str]:
    route = programs.inherited(*_ROUTE, *_PROXIES)
    if settings.index_url:
        return route | {"PIP_CONFIG_FILE": os.devnull, "PIP_INDEX_URL": settings.index_url}
    return route | programs.inherited(*_CONFIGURATION)

"""The seam between the sandbox and the operating system that confines its kernels."""

import asyncio
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import wakeful_runtime
from wakeful.sandbox.endings import Ending
from wakeful.sandbox.reach import Reach
from wakeful.sandbox.terms import Limits, SandboxUnavailable

_RUNTIME = Path(wakeful_runtime.__file__).parent
# Not whole prefixes: /usr/local/etc and /usr/local/var hold other programs' secrets and logs.
_PREFIX_PARTS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share/zoneinfo")
_SHARED_DATA = ("/usr/share", "/usr/local/share")
_OPEN_FILES = 1024


@dataclass(frozen=True)
class Plan:
    limits: Limits
    functions: list[dict[str, Any]]
    private: Path


@dataclass(frozen=True)
class Process:
    """A confined kernel. It leads its own process group."""

    pid: int
    ended: asyncio.Future[Ending]  # Done once it and all its descendants are gone.
    end: Callable[[], None]


class Launcher(Protocol):
    async def launch(self, reach: Reach, channel: int, output: int) -> Process:
        """Start a kernel on copies of these descriptors, or raise SandboxUnavailable."""

    async def close(self) -> None:
        """End every kernel."""


def python_command(module: str) -> list[str]:
    """Run `main` of a runtime module, whether or not the package is in site-packages."""
    # A kernel has no network, so asyncio is loaded without TLS, which would only weigh on forks.
    boot = (
        f"import sys; sys.path.append({str(_RUNTIME.parent)!r}); sys.modules['ssl'] = None; "
        f"from wakeful_runtime.{module} import main; sys.path.pop(); del sys.modules['ssl']; main()"
    )
    return [sys.executable, "-I", "-X", "utf8", "-c", boot]


def environment() -> dict[str, str]:
    """A kernel's whole environment. Nothing is inherited."""
    return {
        "PATH": f"{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin",
        "LANG": "C.UTF-8",
        "USER": "wakeful",
        "TERM": "dumb",
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ATTR_NOSYSTEM": "1",
        # A mounted repository may belong to another user.
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "safe.directory",
        "GIT_CONFIG_VALUE_0": "*",
        "TAR_OPTIONS": "--no-same-owner",
        # Each arena and each worker thread reserves address space, which is what is limited.
        "MALLOC_ARENA_MAX": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_NUM_THREADS": "1",
    }


def rlimits(limits: Limits) -> dict[str, int]:
    return {"RLIMIT_FSIZE": limits.disk_mb << 20, "RLIMIT_NOFILE": _OPEN_FILES, "RLIMIT_CORE": 0}


def readable_paths(private: Path, system: tuple[str, ...]) -> list[str]:
    """Python, system programs and the `system` paths, with the private folder cut out."""
    prefixes = ("/", "/usr", "/usr/local", sys.prefix, sys.base_prefix)
    wanted = [Path(prefix, part) for prefix in prefixes for part in _PREFIX_PARTS]
    wanted += [_RUNTIME, Path(sys.executable), Path(sys.prefix, "pyvenv.cfg")]
    wanted += map(Path, _SHARED_DATA + system)
    roots = {path.resolve() for path in wanted if os.access(path, os.F_OK)}
    private = private.resolve()
    if private in roots:
        raise SandboxUnavailable(
            f"Kernels must read {private}, so it cannot hold secrets; move WAKEFUL_HOME elsewhere."
        )
    return sorted(str(path) for root in roots for path in _without(root, private))


def _without(root: Path, private: Path) -> Iterator[Path]:
    if not private.is_relative_to(root):
        yield root
    elif root != private:
        for child in root.iterdir():
            if not child.is_symlink():
                yield from _without(child, private)

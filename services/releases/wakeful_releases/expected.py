"""Which checks a release has, read from its source without running any of it."""

import ast
from collections.abc import Iterator
from pathlib import PurePosixPath

from wakeful.behavior.release import CHECKS
from wakeful_protos.releases.v1.release_pb2 import Release, ReleaseFile


def check_files(release: Release) -> list[ReleaseFile]:
    return [file for file in _modules(release) if _is_run(file)]


def expected_checks(release: Release) -> list[str]:
    """As pytest names them, less any parameters. One that is defined twice is listed twice."""
    return [name for file in check_files(release) for name in _checks_in(file)]


def misnamed(release: Release) -> dict[str, str]:
    """The files whose checks would silently not run, each with the fix."""
    fixes = {}
    for file in _modules(release):
        has_checks, path = bool(_checks_in(file)), PurePosixPath(file.path)
        if has_checks and not _is_run(file):
            better = path.with_stem(f"test_{path.stem.removesuffix('_test')}")
            fixes[file.path] = f"Its checks would never run. Rename it to {better}."
        elif _is_run(file) and not has_checks:
            fixes[file.path] = (
                "It has no check. Start the name of each check's function with `test_`, and of "
                "its class with `Test`. If it holds only shared code, drop `test_` from its name."
            )
    return fixes


def _modules(release: Release) -> list[ReleaseFile]:
    return [f for f in release.files if f.path.startswith(CHECKS) and f.path.endswith(".py")]


def _is_run(file: ReleaseFile) -> bool:
    return PurePosixPath(file.path).match("test_*.py")


def _checks_in(file: ReleaseFile) -> list[str]:
    return list(_checks(ast.parse(file.data).body, file.path))


def _checks(body: list[ast.stmt], prefix: str) -> Iterator[str]:
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            if node.name.startswith("test"):
                yield f"{prefix}::{node.name}"
        elif isinstance(node, ast.ClassDef) and _holds_checks(node):
            yield from _checks(node.body, f"{prefix}::{node.name}")


def _holds_checks(node: ast.ClassDef) -> bool:
    bases = map(ast.unparse, node.bases)
    return node.name.startswith("Test") or any(base.endswith("TestCase") for base in bases)

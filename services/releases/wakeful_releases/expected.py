"""Which checks a release has, read from its source without running any of it."""

import ast
from collections.abc import Iterator
from pathlib import PurePosixPath

from wakeful_protos.releases.v1.release_pb2 import Release, ReleaseFile


def check_files(release: Release) -> list[ReleaseFile]:
    return [
        file
        for file in release.files
        if file.path.startswith("checks/") and PurePosixPath(file.path).match("test_*.py")
    ]


def expected_checks(release: Release) -> list[str]:
    """As pytest names them, less any parameters. One that is defined twice is listed twice."""
    return [
        name
        for file in check_files(release)
        for name in _checks(ast.parse(file.data).body, file.path)
    ]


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

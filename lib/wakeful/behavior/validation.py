"""What a release must be before any of its code is run."""

import ast
from pathlib import PurePosixPath

from wakeful.behavior.release import (
    CHECKS,
    CONTRACT,
    HOOK,
    HOOKS,
    SKILLS,
    SOUL,
    contents,
    fault,
    soul_of,
    text_of,
)
from wakeful.behavior.skills import skills_of
from wakeful.text import first_line
from wakeful_protos.releases.v1.release_pb2 import Release

# The soul, and each skill's name and description, are in every request to the model.
MAX_PROMPT_BYTES = 6000
# Compiling takes about a hundred times the source's size in memory.
MAX_PYTHON_BYTES = 256 << 10

_CODE_FOLDERS = (HOOKS, CHECKS, SKILLS)
_PYTEST_SETUP = ("conftest.py", "pytest.ini", "pytest.toml")


def validate(release: Release) -> Release:
    """Raises `InvalidError`, naming the file."""
    files = contents(release)
    for path in (SOUL, CONTRACT, HOOK):
        _check_required(path, files.get(path))
    for path, data in files.items():
        _check_place(path)
        if path.endswith(".py"):
            _check_python(path, data)
    _check_hook(files[HOOK])
    _check_prompt(release)
    return release


def _check_required(path: str, data: bytes | None) -> None:
    if data is None:
        raise fault(path, "is missing")
    text = text_of(data)
    if text is None:
        raise fault(path, "is not UTF-8 text")
    if not text.strip():
        raise fault(path, "is empty")


def _check_place(path: str) -> None:
    if PurePosixPath(path).name in _PYTEST_SETUP and not path.startswith(SKILLS):
        raise fault(path, "would change how checks are run; put fixtures in the checks themselves")
    if path.endswith(".so"):
        raise fault(path, "is compiled code, which no diff can show")
    if f"{path}/" in _CODE_FOLDERS:
        raise fault(path, "must be a folder")
    # Anywhere else it could stand in for pytest, `wakeful_runtime` or the standard library.
    if path.endswith(".py") and not path.startswith(_CODE_FOLDERS):
        raise fault(path, "is Python, which belongs in hooks/, checks/ or skills/NAME/")


def _check_python(path: str, data: bytes) -> None:
    if len(data) > MAX_PYTHON_BYTES:
        raise fault(path, f"has {len(data):,} bytes, and a Python file's limit is 256 KiB")
    if text_of(data) is None:
        raise fault(path, "is not UTF-8 text")
    try:
        compile(data, path, "exec", dont_inherit=True)
    except SyntaxError as error:
        cause = first_line(error.msg).rstrip(".")
        raise fault(path, f"has a syntax error on line {error.lineno or 1}: {cause}") from None
    except (RecursionError, MemoryError):
        raise fault(path, "is nested too deeply for Python") from None


def _check_hook(source: bytes) -> None:
    for node in ast.parse(source).body:
        if isinstance(node, ast.AsyncFunctionDef) and node.name == "attention":
            raise fault(HOOK, "has `async def attention`, which is never awaited; drop `async`")


def _check_prompt(release: Release) -> None:
    parts = {SOUL: soul_of(release)}
    parts |= {skill.instructions: skill.name + skill.description for skill in skills_of(release)}
    sizes = {path: len(text.encode()) for path, text in parts.items()}
    if (total := sum(sizes.values())) > MAX_PROMPT_BYTES:
        raise fault(
            max(sizes, key=sizes.__getitem__),
            f"is the largest part of {total:,} bytes that would go in every prompt; the soul and "
            f"the skills' names and descriptions may have {MAX_PROMPT_BYTES:,} in all",
        )

"""Says how released code failed without quoting anything that it was given."""

import ast
import builtins
import re

from wakeful.behavior.release import SKILLS, contents
from wakeful.behavior.skills import module_of, skill_of
from wakeful_protos.releases.v1.gate_pb2 import Symptom
from wakeful_protos.releases.v1.release_pb2 import Release

# The kinds of a `HookFault`. A cell's `Symptom` has one of the first two.
RAISED = "raised"
HUNG = "hung"
NONSENSE = "nonsense"
SKIPPED = "skipped"
UNAVAILABLE = "unavailable"

_TRACEBACK = re.compile(r'^  File ".*\n(?:  .*\n)*.*', re.MULTILINE)
_FRAME = re.compile(r'^  File "([^"\n]{1,4096})", line ([0-9]{1,7}), in ', re.MULTILINE)
_RELEASED = re.compile(r"(?:.*/)?((?:hooks|skills)/.+)")
_DESCRIBED_FRAME = re.compile(r"(.+):(\d+) in (.+)")
_MOST_FRAMES = 10
_BUILT_IN = frozenset(
    name
    for name, value in vars(builtins).items()
    if isinstance(value, type) and issubclass(value, BaseException)
)


def tracebacks(text: str) -> list[str]:
    """Each ends with its exception's first line, so the rest of that text forges no frame of it."""
    return _TRACEBACK.findall(text)


def cells_traceback(output: str) -> str:
    """An earlier one may be one that the cell printed, so the last is taken."""
    return "".join(tracebacks(output)[-1:])


def symptom_of(kind: str, error_type: str, traceback: str, release: Release) -> Symptom:
    """`error_type` and `traceback` are untrusted: they only choose among the release's words."""
    sources = {path: data for path, data in contents(release).items() if path.endswith(".py")}
    # A hyphenated skill is imported through a link that has underscores.
    paths = {_as_imported(path): path for path in sources} | {path: path for path in sources}
    frames = []
    for written, number in _FRAME.findall(traceback)[-_MOST_FRAMES:]:
        found = _RELEASED.fullmatch(written)
        path, line = paths.get(found[1]) if found else None, int(number)
        if path and 0 < line <= len(sources[path].splitlines()):
            frames.append(f"{path}:{line} in {_function_at(sources[path], line)}")
    known = not error_type or error_type in _BUILT_IN or _is_named(error_type, sources)
    return Symptom(kind=kind, error_type=error_type if known else "Exception", frames=frames)


def described(symptom: Symptom) -> str:
    """Such as `raised KeyError at hooks/attention.py:7 in attention`."""
    place = f"at {symptom.frames[-1]}" if symptom.frames else ""
    return " ".join(filter(None, [symptom.kind, symptom.error_type, place]))


def place_of(frame: str, release: Release) -> tuple[str, str, str]:
    """The path, function and line of source. Unlike a line's number, these outlast other edits."""
    found = _DESCRIBED_FRAME.fullmatch(frame)
    assert found
    line = contents(release)[found[1]].splitlines()[int(found[2]) - 1]
    return found[1], found[3], line.decode(errors="replace").strip()


def _as_imported(path: str) -> str:
    if not path.startswith(SKILLS):
        return path
    name = skill_of(path)
    return path.replace(SKILLS + name, SKILLS + module_of(name), 1)


def _function_at(source: bytes, line: int) -> str:
    around = [
        node
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        and node.lineno <= line <= (node.end_lineno or 0)
    ]
    return max(around, key=lambda node: node.lineno).name if around else "<module>"


def _is_named(error_type: str, sources: dict[str, bytes]) -> bool:
    word = re.compile(rb"\b%b\b" % re.escape(error_type.encode()))
    return error_type.isidentifier() and any(map(word.search, sources.values()))

"""What a candidate changes, and which of that the agent may not change alone."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

from wakeful.behavior import contents, release_of
from wakeful.behavior.release import CHECKS, CONTRACT, HOOKS, SKILLS, changed_paths, digest_of
from wakeful.behavior.skills import skill_of
from wakeful_protos.releases.v1.release_pb2 import Release
from wakeful_releases.verdicts import sentence


@dataclass(frozen=True)
class Changes:
    before: Mapping[str, bytes]
    after: Mapping[str, bytes]
    paths: list[str]

    @classmethod
    def between(cls, active: Release, candidate: Release) -> Self:
        before, after = contents(active), contents(candidate)
        return cls(before, after, changed_paths(before, after))

    @property
    def hook(self) -> bool:
        return any(path.startswith(HOOKS) for path in self.paths)

    @property
    def skills(self) -> list[str]:
        return sorted({skill_of(path) for path in self.paths if path.startswith(SKILLS)})

    @property
    def code(self) -> bool:
        return self.hook or any(p.startswith(SKILLS) and p.endswith(".py") for p in self.paths)

    @property
    def contract(self) -> bool:
        return CONTRACT in self.paths

    @property
    def old_checks(self) -> bool:
        return any(path.startswith(CHECKS) and path in self.before for path in self.paths)

    def reservations(self, *, private: bool) -> Iterator[str]:
        for path in self.paths:
            if not path.startswith((HOOKS, SKILLS)) and not self._is_new_check(path):
                yield sentence(self._verb(path), path=path)
        for skill in self.skills:
            if f"{SKILLS}{skill}/SKILL.md" not in self.after:
                yield sentence("removes_skill", skill=skill)
            elif private:
                yield sentence("private_skill", skill=skill)
        # Or one proven fix could carry any other change along.
        if len(self.skills) + self.hook > 1:
            yield sentence("several")

    def _is_new_check(self, path: str) -> bool:
        # An `__init__.py` would be run with the checks that are there already.
        is_package = path.endswith("/__init__.py")
        return path.startswith(CHECKS) and path not in self.before and not is_package

    def _verb(self, path: str) -> str:
        if path not in self.before:
            return "adds"
        return "changes" if path in self.after else "removes"


def with_checks_of(checks: Release, rest: Release) -> Release:
    files = [file for file in checks.files if file.path.startswith(CHECKS)]
    return release_of([*files, *(file for file in rest.files if not file.path.startswith(CHECKS))])


def code_digest(release: Release) -> str:
    """The same for releases whose hooks and skills differ only in comments and layout."""
    files = contents(release, (HOOKS, SKILLS))
    return digest_of({path: _essence(path, data) for path, data in files.items()})


def _essence(path: str, data: bytes) -> bytes:
    return ast.dump(ast.parse(data)).encode() if path.endswith(".py") else data

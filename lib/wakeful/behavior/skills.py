"""Skills, in the Agent Skills format: a folder with a `SKILL.md` that starts with YAML."""

import re
from dataclasses import dataclass
from typing import Any

import yaml

from wakeful.behavior.release import SKILLS, contents, fault, text_of
from wakeful.text import first_line
from wakeful_protos.releases.v1.release_pb2 import Release

_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
_FRONT_MATTER = re.compile(r"---[ \t]*(\n.*?)\n---[ \t]*(\n|\Z)", re.DOTALL)
_LONGEST_FRONT_MATTER = 8000
_LONGEST_NAME = 64
_LONGEST_DESCRIPTION = 1024


@dataclass(frozen=True)
class Skill:
    name: str
    description: str

    @property
    def module(self) -> str:
        return module_of(self.name)

    @property
    def instructions(self) -> str:
        return f"{SKILLS}{self.name}/SKILL.md"


def skills_of(release: Release) -> list[Skill]:
    """By name. Each description is one line."""
    files = contents(release, SKILLS)
    return [_skill(name, files) for name in sorted(set(map(skill_of, files)))]


def module_of(name: str) -> str:
    """A skill's name under `skills`, for an import."""
    return name.replace("-", "_")


def skill_of(path: str) -> str:
    """The name of the skill that a path under `skills/` is in."""
    name, inside, _ = path.removeprefix(SKILLS).partition("/")
    if not inside:
        raise fault(path, "must be in a skill's own folder, skills/NAME/")
    return name


def _skill(name: str, files: dict[str, bytes]) -> Skill:
    path = Skill(name, "").instructions
    if path not in files:
        raise fault(path, "is missing")
    if len(name) > _LONGEST_NAME or not _NAME.fullmatch(name):
        raise fault(
            path,
            f"needs a folder named with up to {_LONGEST_NAME} lower-case letters, digits and "
            "single hyphens, such as pdf-tools",
        )
    fields = _front_matter(path, files[path])
    if fields.get("name") != name:
        raise fault(path, f"must say `name: {name}`, as its folder does")
    written = fields.get("description")
    description = " ".join(written.split()) if isinstance(written, str) else ""
    if not 0 < len(description) <= _LONGEST_DESCRIPTION:
        raise fault(path, f"needs a `description` of 1 to {_LONGEST_DESCRIPTION:,} characters")
    if text_of(description.encode(errors="surrogatepass")) is None:
        raise fault(path, "has a `description` that is not text")
    return Skill(name, description)


def _front_matter(path: str, data: bytes) -> dict[str, Any]:
    text = text_of(data)
    if text is None:
        raise fault(path, "is not UTF-8 text")
    found = _FRONT_MATTER.match(text[:_LONGEST_FRONT_MATTER])
    if not found:
        raise fault(
            path,
            "must start with `name` and `description` between two lines of ---, in at most "
            f"{_LONGEST_FRONT_MATTER:,} characters",
        )
    try:
        # This loader builds only strings, lists and mappings, so a skill can be named `2048`.
        fields = yaml.load(found[1], yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise fault(
            path, f"has bad YAML on line {line}: {first_line(str(error.problem))}"
        ) from None
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise fault(path, f"has bad YAML: {first_line(str(error))}") from None
    return fields if isinstance(fields, dict) else {}

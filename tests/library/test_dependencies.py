"""The tests run with every extra installed, so only this would notice an undeclared import."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
# The only code that may import what an extra brings.
USERS_OF_EXTRAS = {
    "trials": "apps/trials/",
    "android": "services/turns/wakeful_turns/tools/android/",
    "memory": "services/turns/wakeful_turns/memory/local.py",
}


def names(requirements):
    return {canonicalize_name(Requirement(one).name) for one in requirements}


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_what_the_source_imports_is_installed_with_it():
    packages = [
        ROOT / one for one in PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    ]
    given = {*sys.stdlib_module_names, *(package.name for package in packages), "hooks"}
    providers, project = packages_distributions(), PROJECT["project"]
    undeclared = set()
    for path in (path for package in packages for path in package.rglob("*.py")):
        place, declared = path.relative_to(ROOT).as_posix(), names(project["dependencies"])
        for extra, user in USERS_OF_EXTRAS.items():
            if place.startswith(user):
                declared |= names(project["optional-dependencies"][extra])
        for module in set(imports(path)) - given:
            if not declared & names(providers.get(module, [module])):
                undeclared.add(f"{place}: {module}")
    assert not undeclared, "\n".join(sorted(undeclared))

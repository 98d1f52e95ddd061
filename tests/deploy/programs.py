"""The programs that `make tools` installs, and what they make of `deploy/`."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
OVERLAYS = sorted(path.name for path in (ROOT / "deploy/kubernetes/overlays").iterdir())


def program(name):
    if found := shutil.which(name, path=ROOT / ".tools/bin") or shutil.which(name):
        return found
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    return give_up(f"This needs {name}. `make tools` installs it, with micromamba.")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@functools.cache
def rendered(overlay):
    return run(program("kubectl"), "kustomize", ROOT / "deploy/kubernetes/overlays" / overlay)


def objects(overlay, *kinds):
    """By name."""
    found = yaml.safe_load_all(rendered(overlay))
    return {one["metadata"]["name"]: one for one in found if one["kind"] in kinds}


def pods(overlay):
    workloads = objects(overlay, "Deployment", "StatefulSet")
    return {name: one["spec"]["template"] for name, one in workloads.items()}

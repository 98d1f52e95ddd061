"""Trial files and records for tests."""

import itertools

import yaml

from wakeful_trials import registration
from wakeful_trials.entries import Began, Cost, Ended, Run, Started
from wakeful_trials.record import Record, folder_for

PLAN = {
    "name": "A trial",
    "arms": {"old": None, "new": None},
    "tasks": {"greet": {"steps": ["Hello."]}},
    "checks": [{"outcome": "replied"}],
    "primary": {"control": "old", "treatment": "new"},
    "ceiling": {"tokens": 1_000_000},
}


def write_plan(folder, **changes):
    path = folder / "trial.yaml"
    path.write_text(yaml.safe_dump(PLAN | changes, sort_keys=False))
    return path


def tasks(*names, **fields):
    return {name: {"steps": ["Hello."], **fields} for name in names}


class Recorded:
    """A record whose attempts are made up."""

    def __init__(self, folder, **plan):
        self.folder = folder
        self.plan = plan
        self.record = Record(folder_for(write_plan(folder, **plan)))
        self.record.folder.mkdir()
        self._numbers = itertools.count(1)
        self.register()
        models = {"old": "m", "new": "m"}
        self.record.append(Began(route="", models=models, scripted=list(models), fingerprints={}))

    def register(self, reason="", **changes):
        self.plan |= changes
        frozen = registration.freeze(write_plan(self.folder, **self.plan))
        registration.register(self.record, frozen, reason)

    def attempt(self, task, arm, status, repeat=1, **fields):
        number = next(self._numbers)
        self.record.append(Started(attempt=number, route="", run=Run(task, arm, repeat)))
        fields = {"cost": Cost(steps=1, tokens=100), **fields}
        self.record.append(Ended(attempt=number, status=status, **fields))

    def pair(self, task, old, new, repeat=1):
        self.attempt(task, "old", old, repeat)
        self.attempt(task, "new", new, repeat)

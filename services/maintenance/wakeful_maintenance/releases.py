"""What maintenance asks of the releases service."""

from collections.abc import Sequence
from functools import partial

from wakeful.behavior.symptoms import SKIPPED
from wakeful.behavior.vocabulary import Vocabulary
from wakeful.rpc.replicas import Replicas
from wakeful_maintenance.failures import Failure, is_right
from wakeful_protos.journal.v1.attention_pb2 import Attention
from wakeful_protos.releases.v1 import releases_pb2 as api
from wakeful_protos.releases.v1.gate_pb2 import CELL_OUTCOME_PASSED, CellId, CellTrial
from wakeful_protos.releases.v1.release_pb2 import Activation, Release

AUTHOR = "probation"
MOST_CELLS = 5
MOST_INPUTS = 200

_TRIAL_SECONDS = 90
_KEPT = 4


class Releases:
    def __init__(self, replicas: Replicas) -> None:
        self._replicas = replicas
        self._ask = partial(replicas.call, repeatable=True)
        self._kept: dict[str, Vocabulary] = {}

    async def active(self) -> api.GetActiveResponse:
        reply: api.GetActiveResponse = await self._ask("GetActive", api.GetActiveRequest())
        return reply

    async def get(self, release_id: str) -> Release:
        return (await self.words(release_id)).release

    async def words(self, release_id: str) -> Vocabulary:
        if (words := self._kept.pop(release_id, None)) is None:
            request = api.GetReleaseRequest(release_id=release_id)
            words = Vocabulary((await self._ask("GetRelease", request)).release)
        self._kept = dict([*self._kept.items(), (release_id, words)][-_KEPT:])
        return words

    async def log(self, epoch: int) -> list[Activation]:
        """From that epoch back to the first."""
        found: list[Activation] = []
        token = str(epoch)
        while token:
            page = await self._ask("ListActivations", api.ListActivationsRequest(page_token=token))
            found += page.activations
            token = page.next_page_token
        return found

    async def roll_back(self, epoch: int, parent_id: str, why: str) -> None:
        """Raises `RefusedError` unless `epoch` is still in force."""
        request = api.RollbackRequest(
            release_id=parent_id, base_epoch=epoch, summary=why, author=AUTHOR
        )
        await self._replicas.call("Rollback", request)

    async def decisions(self, release_id: str, input_ids: Sequence[str]) -> dict[str, Attention]:
        """What this release's hook makes of the first of these inputs, as time allows."""
        if not input_ids:
            return {}
        request = api.TryHookRequest(release_id=release_id, input_ids=input_ids[:MOST_INPUTS])
        trials = (await self._ask("TryHook", request, _TRIAL_SECONDS)).trials
        return {one.input_id: one.decision for one in trials if one.decision.fault.kind != SKIPPED}

    async def cells(self, release_id: str, cells: Sequence[CellId]) -> list[CellTrial]:
        """How the first of these cells end with this release's skills."""
        if not cells:
            return []
        request = api.TrySkillsRequest(release_id=release_id, cells=cells[:MOST_CELLS])
        return list((await self._ask("TrySkills", request, _TRIAL_SECONDS)).trials)

    async def handled_by(self, release_id: str, failures: Sequence[Failure]) -> list[Failure]:
        """Those that this release is seen to get right."""
        messages = [one for one in failures if one.expected]
        decided = await self.decisions(release_id, [one.input_id for one in messages])
        trials = await self.cells(release_id, [one.cell for one in failures if one.in_skill])
        passed = [trial.cell for trial in trials if trial.outcome == CELL_OUTCOME_PASSED]
        return [one for one in failures if one.in_skill and one.cell in passed] + [
            one
            for one in messages
            if one.input_id in decided and is_right(decided[one.input_id], one.expected)
        ]

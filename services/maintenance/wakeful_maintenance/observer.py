"""Follows the journals, and counts each failure once."""

from wakeful.journal.following import Follower
from wakeful_maintenance import activations, assessing
from wakeful_maintenance.cases import Cases
from wakeful_maintenance.means import Means
from wakeful_maintenance.signals import KINDS, Spotter


class Observer:
    def __init__(self, means: Means) -> None:
        self._means = means
        self._follower = Follower(means.database, "maintenance", KINDS)
        self._spotter = Spotter(means)

    @property
    def behind(self) -> bool:
        return self._follower.behind

    async def observe(self) -> bool:
        """Returns whether any journal had news.

        All but the counting is safe to repeat, and that commits with the cursors.
        """
        means = self._means
        if not (stretches := await self._follower.read()):
            return False
        # After the read, so that every release that these events name is known.
        await activations.catch_up(means)
        found = await self._spotter.signals(stretches)
        findings = [finding for signals in found.values() for finding in signals.findings]
        await assessing.assess(means, stretches, findings)
        async with means.alone() as transaction:
            taken = await self._follower.advance(transaction, stretches)
            own = [found[one.session_id] for one in taken if one.session_id in found]
            cases = Cases(means, transaction)
            for signals in own:
                await cases.overrule(signals.flags)
            await cases.count([finding for signals in own for finding in signals.findings])
            await cases.recover(taken)
        return True

"""A kernel together with every process that it started."""

import os
from collections import defaultdict
from dataclasses import dataclass, field

from wakeful.sandbox.disk import DiskQuota
from wakeful.sandbox.endings import Ending
from wakeful.sandbox.linux import processes
from wakeful.sandbox.reach import Reach


@dataclass(eq=False)
class Family:
    number: int
    reach: Reach
    quota: DiskQuota
    pid: int = 0
    sessions: set[int] = field(default_factory=set)
    ending: Ending | None = None  # Once set, its processes are killed on sight.


class Families:
    """Knows whose a process is by its POSIX session.

    A session can be left only through setsid, which the broker reports here.
    """

    def __init__(self) -> None:
        self._by_session: dict[int, Family] = {}

    def claim(self, session: int, family: Family) -> None:
        self._by_session[session] = family
        family.sessions.add(session)

    def forget(self, family: Family) -> None:
        for session in family.sessions:
            if self._by_session.get(session) is family:  # Its id may have been used again.
                del self._by_session[session]

    def includes(self, family: Family, pid: int) -> bool:
        try:
            session = os.getsid(pid)
        except OSError:
            return False
        return self._by_session.get(session) is family and _belongs(pid, session, family)

    def members(self) -> defaultdict[Family, list[int]]:
        members = defaultdict(list)
        for pid, session in processes.in_sessions(self._by_session):
            family = self._by_session[session]
            if _belongs(pid, session, family):
                members[family].append(pid)
        return members


def _belongs(pid: int, session: int, family: Family) -> bool:
    # The id of a session that has emptied may since have gone to a process outside the sandbox.
    return (session == family.pid and family.ending is None) or processes.is_descendant(pid)

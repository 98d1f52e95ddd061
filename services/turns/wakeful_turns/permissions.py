"""The standing permissions: those in the settings, and those given while Wakeful runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from wakeful import links
from wakeful.database import Database
from wakeful.errors import InvalidError
from wakeful.settings import Settings
from wakeful.text import first_line
from wakeful_protos.journal.v1.effect_pb2 import Permission

_LONGEST_TOOL = 200


@dataclass(frozen=True)
class Policy:
    hosts: list[str]
    tools: list[str]
    credential_hosts: list[str]

    def lists(self, url: str) -> bool:
        return links.is_listed(url, self.hosts)

    def has_credential(self, url: str) -> bool:
        return links.is_listed(url, self.credential_hosts)

    def grants(self, tool: str) -> bool:
        return any(fnmatchcase(tool, pattern) for pattern in self.tools)


class Permissions:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings

    async def stored(self) -> list[Permission]:
        rows = await self._database.fetch("SELECT host, tool FROM permissions ORDER BY host, tool")
        return [Permission(host=host, tool=tool) for host, tool in rows]

    async def policy(self) -> Policy:
        """Read for each call, so that a revocation holds at once on every replica."""
        stored = await self.stored()
        return Policy(
            [*self._settings.web.allow_hosts, *(one.host for one in stored if one.host)],
            [*self._settings.effects.grants, *(one.tool for one in stored if one.tool)],
            list(self._settings.web.credentials),
        )

    async def change(self, add: Sequence[Permission], remove: Sequence[Permission]) -> None:
        adding, removing = list(map(_row, add)), list(map(_row, remove))
        async with self._database.transaction() as transaction:
            for row in adding:
                await transaction.fetch(
                    "INSERT INTO permissions VALUES ($1, $2) ON CONFLICT DO NOTHING", *row
                )
            for row in removing:
                query = "DELETE FROM permissions WHERE host = $1 AND tool = $2 RETURNING true"
                if not await transaction.fetch(query, *row):
                    raise InvalidError(
                        f"There is no permission for {''.join(row)}. "
                        "One in web.allow_hosts or effects.grants is removed there."
                    )


def _row(permission: Permission) -> tuple[str, str]:
    host, tool = permission.host, permission.tool
    if bool(host) == bool(tool) or len(tool) > _LONGEST_TOOL or not tool.isprintable():
        raise InvalidError("A permission names either one host or one tool.")
    try:
        return host and links.host_pattern(host), tool
    except ValueError as error:
        raise InvalidError(f"{first_line(host, 80)!r} cannot be listed: {error}.") from None

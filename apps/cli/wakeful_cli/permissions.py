"""The `permissions` commands."""

import json
from collections.abc import Sequence

from wakeful import Client
from wakeful.errors import InvalidError
from wakeful.protojson import to_dict
from wakeful.text import visible, well_formed
from wakeful_cli import terminal
from wakeful_protos.gateway.v1.operator_pb2 import ChangePermissionsRequest
from wakeful_protos.journal.v1.effect_pb2 import Permission

_SETTINGS = {"host": "web.allow_hosts", "tool": "effects.grants"}


def named(hosts: Sequence[str], tools: Sequence[str]) -> list[Permission]:
    if not hosts and not tools:
        raise InvalidError("Give --host or --tool.")
    return [
        *(Permission(host=well_formed(host)) for host in hosts),
        *(Permission(tool=well_formed(tool)) for tool in tools),
    ]


async def change(
    client: Client,
    *,
    add: Sequence[Permission] = (),
    remove: Sequence[Permission] = (),
    as_json: bool,
) -> None:
    """Then prints all that are in force."""
    reply = await client.call("ChangePermissions", ChangePermissionsRequest(add=add, remove=remove))
    configured = await _from_settings(client)
    if as_json:
        from_settings = list(map(to_dict, configured))
        terminal.out(json.dumps({**to_dict(reply), "from_settings": from_settings}))
        return
    rows = [
        *((*_named(each), "given while running") for each in reply.permissions),
        *((kind, name, _SETTINGS[kind]) for kind, name in map(_named, configured)),
    ]
    if rows:
        terminal.table([("KIND", "NAME", "SOURCE"), *rows])
    else:
        terminal.out("There are no standing permissions.")


async def _from_settings(client: Client) -> list[Permission]:
    """Those that the running workers loaded, whatever the file or this shell says now."""
    replicas = (one for one in (await client.status()).replicas if one.service == "turns")
    found = {
        (kind, name)
        for replica in replicas
        for kind, key in _SETTINGS.items()
        for name in json.loads(replica.settings.get(key, "[]"))
    }
    return [Permission(**{kind: name}) for kind, name in sorted(found)]


def _named(permission: Permission) -> tuple[str, str]:
    return "host" if permission.host else "tool", visible(permission.host or permission.tool)

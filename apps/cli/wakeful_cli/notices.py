"""Notices in the terminal."""

import textwrap
from collections.abc import Sequence

from wakeful import Client
from wakeful.errors import NotFoundError
from wakeful_cli import terminal
from wakeful_cli.invocation import command
from wakeful_protos.gateway.v1 import operator_pb2 as api
from wakeful_protos.gateway.v1.notice_pb2 import Notice


async def standing(client: Client) -> list[Notice]:
    """The latest, newest first."""
    return list((await client.call("ListNotices", api.ListNoticesRequest())).notices)


def show(notices: Sequence[Notice]) -> None:
    for notice in reversed(notices):
        about = f", session {notice.session}" if notice.session else ""
        about += f", input {notice.input_id}" if notice.input_id else ""
        terminal.out(f"Notice {notice.id}, {terminal.local_time(notice.time)}{about}")
        terminal.out(textwrap.indent(notice.text, "  ") + "\n")
    if notices:
        ids = (notice.id for notice in reversed(notices))
        terminal.out(f"Once read: {command('dismiss', *ids)}\n")


async def dismiss(client: Client, numbers: Sequence[int], *, as_json: bool) -> None:
    known = {int(notice.id): notice for notice in await standing(client)}
    if unknown := [number for number in numbers if number not in known]:
        raise NotFoundError(f"There is no notice {unknown[0]}. `{command('inbox')}` lists them.")
    chosen = [known[number] for number in dict.fromkeys(numbers)]
    for notice in chosen:
        await client.call("DismissNotice", api.DismissNoticeRequest(id=notice.id))
    if as_json:
        terminal.json(api.ListNoticesResponse(notices=chosen))
    else:
        terminal.out(f"Dismissed: {' '.join(notice.id for notice in chosen)}")

"""`export`, `key` and `fork`."""

import json
import tempfile
from pathlib import Path

from wakeful import Client
from wakeful.errors import RefusedError
from wakeful.home import Home
from wakeful_cli import terminal
from wakeful_cli.invocation import command


async def export(
    client: Client, session: str, out: Path, *, compact: bool, yes: bool, as_json: bool
) -> None:
    out = out.resolve()
    if (out.exists() and not out.is_file()) or not out.parent.is_dir():
        raise RefusedError(f"Cannot write {out}: name a file in a folder that exists.")
    if out.exists() and not yes and not _is_trace(out):
        terminal.confirm(f"{out} exists, and is not a trace.", "Replace it?")
    # A failed export must not leave half a trace, or destroy an earlier one.
    with tempfile.TemporaryDirectory(dir=out.parent) as folder:
        draft = Path(folder, out.name)
        draft.touch(mode=0o600)
        with draft.open("r+b") as file:
            async for part in client.export(session, compact=compact):
                file.write(part)
            file.seek(0)
            header = json.loads(file.readline())
        draft.replace(out)
    if as_json:
        terminal.out(json.dumps({"file": str(out), **header}))
    else:
        terminal.out(f"Wrote {header['events']:,} events to {out}, signed by {header['key']}.")


def _is_trace(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(100)
    return not start or start.startswith(b'{"format":"wakeful-trace"')


def show_key(as_json: bool) -> None:
    from wakeful_turns.history.key import signing_key
    from wakeful_turns.replay.writing import public_text

    home = Home.find()
    home.create()
    key = public_text(signing_key(home))
    terminal.out(json.dumps({"key": key}) if as_json else key)


async def fork(
    client: Client, session: str, seq: int, name: str, model: str, *, as_json: bool
) -> None:
    forked = await client.fork(session, seq, new_session=name, model=model)
    if as_json:
        from wakeful_protos.gateway.v1.operator_pb2 import ForkResponse

        terminal.json(ForkResponse(session=forked))
        return
    terminal.out(f"Session {forked.name} goes on from event {seq} of {session}.")
    follow = "inputs" if forked.open_inputs else "chat"
    terminal.out(f"  {command(follow, '--session', forked.name)}")

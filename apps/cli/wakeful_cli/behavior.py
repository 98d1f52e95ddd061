"""The `behavior` commands, and `flag`."""

import json
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path

from wakeful import Client
from wakeful.behavior import checkouts, differences, lineage, read_files, read_folder, short_id
from wakeful.behavior.checkouts import Base
from wakeful.behavior.release import is_litter
from wakeful.client import LONG_CALL_SECONDS
from wakeful.errors import RefusedError
from wakeful.text import first_line, well_formed
from wakeful_cli import terminal
from wakeful_cli.invocation import command
from wakeful_protos.gateway.v1 import operator_pb2 as api
from wakeful_protos.journal.v1 import attention_pb2
from wakeful_protos.releases.v1.release_pb2 import Activation, FileDiff, Release

_FLAGS = {"wake": attention_pb2.FLAG_SHOULD_WAKE, "ignore": attention_pb2.FLAG_SHOULD_IGNORE}


async def checkout(
    client: Client, folder: Path, release: str, *, merge: bool, yes: bool, as_json: bool
) -> None:
    """Whichever release the files are from, the base is the active one, to be published against."""
    active = await _get(client)
    source = (await _get(client, release) if release else active).release
    base = checkouts.base_of(folder)
    if base is None:
        _require_empty(folder)
    folder.mkdir(parents=True, exist_ok=True)
    held, wanted = read_files(folder), source
    if base and held.files and held.id != wanted.id and not await _is_stored(client, held, base):
        if merge:
            wanted = _merged(folder, (await _get(client, base.release_id)).release, held, wanted)
        elif not yes:
            loss = f"{folder} has unpublished edits, which would be lost; --merge keeps them."
            terminal.confirm(loss, "Overwrite them?")
    changes = checkouts.update(folder, held, wanted)._asdict()
    base = Base(active.release.id, active.epoch)
    checkouts.record(folder, base)
    if as_json:
        terminal.out(json.dumps({"folder": str(folder.resolve()), **base._asdict(), **changes}))
        return
    if held.files:
        terminal.table((how, path) for how, paths in changes.items() for path in paths)
    edits = "" if wanted.id == source.id else ", with your edits"
    terminal.out(f"{folder} holds release {short_id(source.id)}{edits}. After editing:")
    terminal.out(f"  {_command('publish', folder)}")


async def _is_stored(client: Client, held: Release, base: Base) -> bool:
    return held.id == base.release_id and await _is_known(client, base)


async def _is_known(client: Client, base: Base) -> bool:
    """An epoch means nothing in another installation, or once a restore has taken it back."""
    request = api.ListActivationsRequest(page_token=str(base.epoch), page_size=1)
    (then,) = (await client.call("ListActivations", request)).activations
    return Base(then.release_id, then.epoch) == base


def _require_empty(folder: Path) -> None:
    """Files that no checkout put there are never overwritten or removed."""
    if folder.exists() and not (
        folder.is_dir() and all(is_litter(e.name) for e in folder.iterdir())
    ):
        raise RefusedError(f"{folder} exists, and is no checkout. Name a new or empty folder.")


def _merged(folder: Path, base: Release, ours: Release, theirs: Release) -> Release:
    release, conflicts = checkouts.merged(base, ours, theirs)
    if conflicts:
        raise RefusedError(
            f"Both you and release {short_id(theirs.id)} changed {', '.join(conflicts)}. Check "
            f"out a new folder and make your edits again; `{_command('diff', folder)}` shows them."
        )
    return release


async def publish(client: Client, folder: Path, why: str, *, replace: bool, as_json: bool) -> int:
    if not folder.is_dir():
        raise RefusedError(f"{folder} is not a folder. Make one: {_command('checkout', folder)}")
    base = await _get(client) if replace else await _base_to_publish(client, folder)
    candidate = read_folder(folder)
    request = api.PublishReleaseRequest(
        files=candidate.files, base_epoch=base.epoch, summary=well_formed(why)
    )
    reply = await client.call("PublishRelease", request, seconds=LONG_CALL_SECONDS)
    is_live = not reply.refusal and (active := await _get(client)).release.id == candidate.id
    if checkouts.base_of(folder) and (is_live or reply.HasField("activation")):
        checkouts.record(folder, Base(candidate.id, reply.activation.epoch or active.epoch))
    if as_json:
        terminal.json(reply)
    elif reply.refusal:
        terminal.err(_explained(reply, folder))
    elif reply.HasField("activation"):
        terminal.out(f"All {len(reply.receipt.results)} checks passed. {_now(reply.activation)}")
    else:
        terminal.out(f"Nothing to publish: release {short_id(candidate.id)} is active already.")
    return 1 if reply.refusal else 0


async def _base_to_publish(client: Client, folder: Path) -> Base:
    fix = (
        f"Run `{command('behavior', 'checkout', 'NEW')}`, copy your edits to NEW and publish that, "
        "or add --replace."
    )
    base = checkouts.base_of(folder)
    if base is None:
        raise RefusedError(f"{folder} has no record of the release that it is based on. {fix}")
    if not await _is_known(client, base):
        raise RefusedError(f"{folder} is from another installation, or predates a restore. {fix}")
    return base


def _explained(reply: api.PublishReleaseResponse, folder: Path) -> str:
    lines = [f"Not published. {reply.refusal}"]
    failures = [result for result in reply.receipt.results if not result.passed]
    for result in failures:
        lines += ["", f"FAILED {result.name}", textwrap.indent(result.detail, "    ")]
    if not failures:
        if reply.missed:
            lines += ["", "What changed since your checkout:", "", _joined(reply.missed)]
        lines += ["", "Bring your checkout up to date, keeping your edits, and publish again:"]
        lines.append(f"  {_command('checkout', folder, '--merge')}")
    return "\n".join(lines)


async def log(client: Client, *, as_json: bool) -> None:
    whole = api.ListActivationsResponse(activations=await activations(client))
    if as_json:
        terminal.json(whole)
    else:
        terminal.table([("EPOCH", "RELEASE", "TIME", "BY", "WHY"), *map(_row, whole.activations)])


async def activations(client: Client) -> list[Activation]:
    """Newest first."""
    pages = client.pages("ListActivations", api.ListActivationsRequest())
    return [each async for page in pages for each in page.activations]


def list_changes(heading: str, changes: Sequence[Activation]) -> None:
    if changes:
        terminal.out(heading)
        terminal.table(("", f"epoch {epoch}", *rest) for epoch, *rest in map(_row, changes))


def _row(of: Activation) -> tuple[object, ...]:
    why = ("(rollback) " if of.rollback else "") + first_line(of.summary)
    author = f"{of.author} in {of.session}" if of.session else of.author
    return of.epoch, short_id(of.release_id), terminal.local_time(of.time), author, why


async def diff(client: Client, old: str, new: str, *, as_json: bool) -> None:
    if _is_folder(old) and not new:
        base = checkouts.base_of(Path(old))
        old, new = base.release_id if base else "", old
    if _is_folder(old) or _is_folder(new):
        diffs = differences(await _side(client, old), await _side(client, new))
        reply = api.DiffReleasesResponse(diffs=diffs)
    else:
        request = api.DiffReleasesRequest(old_id=well_formed(old), new_id=well_formed(new))
        reply = await client.call("DiffReleases", request)
    if as_json:
        terminal.json(reply)
    elif reply.diffs:
        terminal.out(_joined(reply.diffs))
    else:
        terminal.err("There is no difference.")


def _is_folder(name: str) -> bool:
    return bool(name) and Path(name).is_dir()


async def _side(client: Client, name: str) -> Release:
    return read_files(Path(name)) if _is_folder(name) else (await _get(client, name)).release


async def rollback(client: Client, release_id: str, why: str, *, as_json: bool) -> None:
    request = api.RollBackReleaseRequest(
        release_id=well_formed(release_id), summary=well_formed(why)
    )
    reply = await client.call("RollBackRelease", request)
    if as_json:
        terminal.json(reply)
        return
    terminal.out(_now(reply.activation))
    old_id, new_id = reply.activation.previous_id, reply.activation.release_id
    history = await activations(client)
    list_changes("That undid:", lineage.lost(history, old_id, new_id))
    list_changes("That brought back:", lineage.lost(history, new_id, old_id))
    terminal.out("To undo this:")
    terminal.out(f"  {command('behavior', 'rollback', short_id(old_id))}")


async def flag(client: Client, input_id: str, should: str | None, *, as_json: bool) -> None:
    chosen = _FLAGS[should] if should else attention_pb2.FLAG_UNSPECIFIED
    request = api.FlagInputRequest(input_id=well_formed(input_id), flag=chosen)
    reply = await client.call("FlagInput", request)
    if as_json:
        terminal.json(reply)
        return
    ignored = reply.input.attention.heed == attention_pb2.HEED_IGNORE
    if not should:
        terminal.out(f"The flag on input {reply.input.id} is withdrawn.")
    elif ignored == (should == "ignore"):
        terminal.out(
            f"Input {reply.input.id} {'was ignored' if ignored else 'woke the agent'} already, so "
            "no repair starts. The flag holds the agent's later changes to that decision."
        )
    else:
        terminal.out(f"Input {reply.input.id} is flagged: the agent should {should}.")


async def _get(client: Client, release_id: str = "") -> api.GetReleaseResponse:
    request = api.GetReleaseRequest(release_id=well_formed(release_id))
    reply: api.GetReleaseResponse = await client.call("GetRelease", request)
    return reply


def _now(activation: Activation) -> str:
    return f"Every session uses release {short_id(activation.release_id)} from its next turn."


def _joined(diffs: Iterable[FileDiff]) -> str:
    return "".join(each.diff for each in diffs).removesuffix("\n")


def _command(verb: str, folder: Path, *options: str) -> str:
    return command("behavior", verb, str(folder.absolute()), *options)

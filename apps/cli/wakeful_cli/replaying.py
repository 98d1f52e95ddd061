"""`replay`. What it prints depends only on the trace and the version."""

import asyncio
import dataclasses
import difflib
import json
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from wakeful.errors import InvalidError
from wakeful.journal.events import HELD, describe, is_settled
from wakeful.protojson import to_dict
from wakeful.text import first_line
from wakeful_cli import terminal
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_protos.journal.v1.message_pb2 import Setup
from wakeful_turns.replay import DivergenceError, ReplayError, Trace, open_trace, replay

_KEY = re.compile(r"[0-9a-fA-F]{64}")


def replay_file(
    path: Path, from_seq: int, verify: str | None, *, diff_prompt: bool, as_json: bool
) -> int:
    if not path.is_file():
        raise InvalidError(f"{path} is not a file.")
    key = None if verify is None else _public_key(verify)
    # The list of a long trace is kept on disk, so that memory does not grow with it.
    with tempfile.TemporaryFile("w+") as spool:
        on_event = _JsonList(spool) if as_json else _print_event
        try:
            with open_trace(path, key=key) as trace:
                done = asyncio.run(replay(trace, from_seq=from_seq, on_event=on_event))
        except ReplayError as error:
            _report_failure(error, as_json)
            return 1
        summary: dict[str, Any] = {
            "session": trace.session,
            "from_seq": from_seq,
            "folded_from": done.folded_from,
            "last_seq": trace.events,
            "head": trace.head,
            "key": trace.key,
            "key_verified": key is not None,
            "unfinished_inputs": sum(map(len, done.state.groups()[:3])),
        }
        if diff_prompt:
            summary["prompt_diff"] = "\n".join(_prompt_diff(trace))
        if as_json:
            sys.stdout.write(json.dumps(summary).removesuffix("}") + ', "outcomes": [')
            spool.seek(0)
            shutil.copyfileobj(spool, sys.stdout)
            terminal.out("]}")
        else:
            terminal.out("\n".join(_in_words(summary)))
    return 0


def _public_key(given: str) -> str:
    text = given
    if not _KEY.fullmatch(given.strip()) and Path(given).is_file():
        text = Path(given).read_text(encoding="utf-8-sig", errors="replace")
    if not _KEY.fullmatch(text.strip()):
        raise InvalidError(
            "--verify takes the 64 hex digits from `wakeful key`, or a file of them."
        )
    return text.strip().lower()


def _print_event(event: Event) -> None:
    if event.HasField("input_admitted"):
        admitted = event.input_admitted
        terminal.out(f"{event.seq:>6}  {admitted.source}: {first_line(admitted.text, 100)}")
    elif event.HasField("spoke"):
        terminal.out(f"{event.seq:>6}  agent: {first_line(event.spoke.text, 100)}")
    for change in event.changes:
        if is_settled(change.state):
            state = describe(change.state, change.reason)
            terminal.out(f"{event.seq:>6}  input {change.input_id}: {state}")


class _JsonList:
    """Writes each outcome, with the speech that the replay saw for it, as a list's members."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file
        self._separator = ""
        self._speech: dict[str, list[dict[str, str]]] = {}

    def __call__(self, event: Event) -> None:
        for answered in event.spoke.answers:
            self._speech.setdefault(answered.input_id, []).append({"text": event.spoke.text})
        for change in event.changes:
            if is_settled(change.state):
                speech = self._speech.get(change.input_id, [])
                if change.state != HELD:
                    self._speech.pop(change.input_id, None)
                outcome = {"seq": event.seq, **to_dict(change), "speech": speech}
                self._file.write(self._separator + json.dumps(outcome))
                self._separator = ", "


def _in_words(summary: dict[str, Any]) -> Iterator[str]:
    yield "Replayed events {from_seq} to {last_seq} of {session} exactly.".format(**summary)
    if unfinished := summary["unfinished_inputs"]:
        yield f"The trace ends with {unfinished} input(s) queued or running."
    check = "as expected" if summary["key_verified"] else "which --verify can check"
    yield f"It is signed by {summary['key']}, {check}."
    if "prompt_diff" in summary:
        yield summary["prompt_diff"] or "Today's prompt is the same."


def _report_failure(error: ReplayError, as_json: bool) -> None:
    name = type(error).__name__
    if as_json:
        fields: dict[str, Any] = {"code": name, "message": str(error)}
        if isinstance(error, DivergenceError):
            differences = [dataclasses.asdict(found) for found in error.differences]
            fields |= {"seq": error.seq, "differences": differences}
        terminal.out(json.dumps({"error": fields}))
    terminal.err(f"{name}: {error}")


def _prompt_diff(trace: Trace) -> Iterator[str]:
    from wakeful_turns.setup import with_prompts

    diffs: dict[str, None] = {}
    for recorded in trace.setups.values():
        then, now = (
            _texts(recorded),
            _texts(with_prompts(recorded.budgets, recorded.situation, recorded.behavior)),
        )
        for name in then | now:
            old, new = (texts.get(name, "").splitlines() for texts in (then, now))
            lines = difflib.unified_diff(
                old, new, f"{name}, recorded", f"{name}, today", lineterm=""
            )
            diffs["\n".join(lines)] = None
    return filter(None, diffs)


def _texts(setup: Setup) -> dict[str, str]:
    templates = {template.name: template.text for template in setup.templates}
    return {"system prompt": setup.system_prompt, "tools": setup.tools_json, **templates}

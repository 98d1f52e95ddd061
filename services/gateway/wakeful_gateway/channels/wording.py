"""What the operator reads in an alert."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from wakeful.journal.events import APPROVAL_HOLD
from wakeful.reviews import diff_lines
from wakeful.text import visible
from wakeful_gateway.channels.interface import Post
from wakeful_gateway.channels.splitting import FENCE, units
from wakeful_protos.journal.v1.effect_pb2 import Effect
from wakeful_protos.journal.v1.file_pb2 import Upload

_MOST_NAMED = 5


def _new_key() -> str:
    """No model can know it, so none can pass off another call as the one that it stands for."""
    return secrets.token_hex(5)


@dataclass(frozen=True)
class Alert:
    # The host's own words. Whatever a model or an outsider may have written goes in `quote`.
    text: str
    quote: str = ""
    session: str = ""
    input_id: str = ""
    effect_key: str = ""
    key: str = field(default_factory=_new_key)


def about_call(row: Any) -> Alert:
    effect, key = Effect.FromString(row["effect"]), _new_key()
    if row["reason"] == APPROVAL_HOLD:
        asks = f"needs your approval. Send `!approve {key}` or `!deny {key}`"
    else:
        asks = f"may or may not have happened. Send `!happened {key}` or `!did-not-happen {key}`"
    lines = [effect.proposal.tool, effect.proposal.arguments_json]
    lines += [f"Contacts: {each.url}" for each in effect.proposal.destinations]
    lines += [*effect.proposal.review.reservations, *diff_lines(effect.proposal.review)]
    if effect.taint:
        lines.append(f"The session has read: {', '.join(effect.taint)}")
    text = f"A call in `{row['session']}` {asks}."
    return Alert(text, "\n".join(map(visible, lines)), row["session"], row["id"], effect.key, key)


def about_inputs(rows: Sequence[Any]) -> Alert:
    """They all have the same state and reason."""
    last = rows[-1]
    count = "An input is" if len(rows) == 1 else f"{len(rows):,} inputs are"
    lines = [f"{count} `{last['state']}({last['reason']})`:"]
    lines += [f"- `{row['id']}` in `{row['session']}`" for row in rows[-_MOST_NAMED:]]
    if len(rows) > _MOST_NAMED:
        lines.append("The console's inbox has the others.")
    return Alert("\n".join(lines), last["detail"].decode(), last["session"])


def as_post(text: str, quote: str, limit: int) -> Post:
    """The quote is never cut, and never read as Markdown."""
    quote = "\n".join(map(visible, quote.split("\n")))
    whole = f"{text}\n{FENCE}\n{quote}\n{FENCE}" if quote else text
    if FENCE not in quote and units(whole) <= limit:
        return Post(whole)
    return Post(f"{text}\nRead the file first.", [Upload(name="details.txt", data=quote.encode())])

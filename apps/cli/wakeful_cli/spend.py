"""The `spend` command."""

from collections.abc import Iterable, Iterator

from wakeful import Client
from wakeful.text import dollars, visible
from wakeful_cli import terminal
from wakeful_protos.gateway.v1.operator_pb2 import GetSpendRequest
from wakeful_protos.turns.v1.spend_pb2 import SpendEntry, SpendReport, SpendSum

_COLUMNS = ("COST", "REQUESTS", "FAILED", "TOKENS", "CACHED", "OUTPUT")
_LEDGER = ("TIME", "SESSION", "MODEL", "PURPOSE", "ENDING", "COST", "INPUT", "CACHED", "OUTPUT")


async def show(client: Client, days: int, requests: int = 0, *, as_json: bool) -> None:
    reply = await client.call("GetSpend", GetSpendRequest(days=days, requests=requests))
    if as_json:
        terminal.json(reply)
        return
    report = reply.spend
    terminal.out("\n".join(_standing(report)))
    if not report.total.requests:
        return
    terminal.out("")
    if requests:
        terminal.table([_LEDGER, *map(_entry, reversed(report.requests))])
        return
    terminal.table(
        [
            *_rows("DAY (UTC)", (day for day in report.days if day.requests or day.tokens)),
            _row("in all", report.total),
            *_rows("\nMODEL", report.models),
            *_rows("\nPURPOSE", report.purposes),
            *_rows("\nSESSION", report.sessions),
        ]
    )
    if rest := report.total.requests - sum(one.requests for one in report.sessions):
        terminal.out(f"Sessions that spent less made {rest:,} more request(s).")


def _standing(report: SpendReport) -> Iterator[str]:
    today, total = report.today, report.total
    yield (
        f"Today: {_usd(today.usd)} of {_usd(report.daily_usd)}, and {today.tokens:,} of "
        f"{report.daily_tokens:,} tokens. A turn may use {_usd(report.turn_usd)}."
    )
    if report.held_inputs:
        yield f"Held until midnight UTC, or until a cap is raised: {report.held_inputs:,} input(s)."
    if total.unpriced:
        yield f"{total.unpriced:,} request(s) have no price, and count in tokens. See spend.prices."
    if total.estimated:
        yield f"{total.estimated:,} request(s) reported no usage, so theirs is an estimate."


def _rows(heading: str, sums: Iterable[SpendSum]) -> Iterator[tuple[str, ...]]:
    if heading.startswith("\n"):
        yield ("",) * (len(_COLUMNS) + 1)
    yield heading.strip(), *_COLUMNS
    yield from (_row(visible(one.name) or "(other)", one) for one in sums)


def _row(name: str, one: SpendSum) -> tuple[str, ...]:
    cost = _usd(one.usd)
    if one.unpriced:
        cost = f"{cost} + no price" if one.usd else "no price"
    failed = one.failed + one.cancelled + one.lost
    counts = one.requests, failed, one.tokens, one.cached_tokens, one.output_tokens
    return name, cost, *(f"{count:,}" for count in counts)


def _entry(one: SpendEntry) -> tuple[str, ...]:
    names = visible(one.session) or "(deleted)", visible(one.model), one.purpose, one.ending
    cost = _usd(one.usd) if one.priced else "no price"
    counts = (f"{n:,}" for n in (one.input_tokens, one.cached_tokens, one.output_tokens))
    return terminal.local_time(one.time), *names, cost, *counts


def _usd(amount: float) -> str:
    return dollars(round(amount * 10**6))

"""Making room in the context: its oldest messages leave, and a summary may take their place."""

from wakeful_protos.journal.v1 import context_pb2 as cx
from wakeful_protos.journal.v1.context_pb2 import Compaction, Summary, SummaryAnswer
from wakeful_protos.journal.v1.event_pb2 import Compacted, Event, Turn
from wakeful_turns.context import BYTES_PER_TOKEN, user_entry
from wakeful_turns.loop import record, summaries
from wakeful_turns.loop.cutting import Cut, cut
from wakeful_turns.loop.retries import TOO_LONG
from wakeful_turns.loop.routes import SUMMARY_ROUTE
from wakeful_turns.loop.rules import Rules
from wakeful_turns.loop.state import State

_EVENTS_PER_CHECKPOINT = 5000
_BYTES_PER_EVENT = 100


def make_room(state: State, turn: Turn, rules: Rules) -> Event | None:
    """A compaction, or the request for its summary. None if it would free nothing."""
    plan, account = cut(state, rules), _account(turn, rules)
    after = _compacted(state, rules, plan, account)
    if after.context_tokens >= state.context_tokens:
        return None
    if plan.summary_tokens:
        route = SUMMARY_ROUTE if rules.setup.HasField("summary_route") else turn.route
        return ask_for_summary(state, turn, rules, route)
    return _event(state, after, account)


def ask_for_summary(state: State, turn: Turn, rules: Rules, route: int) -> Event:
    receipt = summaries.receipt(summaries.prompt(state, rules), turn)
    receipt.route = route
    return Event(model_requested=receipt)


def with_summary(state: State, turn: Turn, rules: Rules) -> Event:
    """The compaction that the summary was asked for. Without a usable one, it truncates."""
    plan, account = cut(state, rules), _account(turn, rules)
    try:
        account.summary, account.evicted[:] = _summary(state, rules, plan, turn.summary_answer)
    except ValueError as error:
        account.fallback = str(error)
    return _event(state, _compacted(state, rules, plan, account), account)


def without_images(state: State, rules: Rules) -> Event | None:
    """For a provider that refused a request. One image must not fail every later one."""
    if not any(entry.has_images for entry in state.context):
        return None
    remark, after = rules.text("attachment.dropped"), state.copy()
    after.replace_context(
        [
            user_entry(entry.message.text + remark, entry.input_id) if entry.has_images else entry
            for entry in state.context
        ]
    )
    return _event(state, after, Compaction(cause=cx.COMPACTION_CAUSE_IMAGES))


def checkpoint_if_due(state: State) -> Event | None:
    """Ignored messages fill the journal and not the context, so no compaction may ever come."""
    events = state.seq - state.standing.checkpoint_seq
    if events < _EVENTS_PER_CHECKPOINT or events * _BYTES_PER_EVENT < _waiting_bytes(state):
        return None
    return Event(compacted=Compacted(checkpoint=state.to_checkpoint()))


def _waiting_bytes(state: State) -> int:
    return sum(item.ByteSize() for inputs in state.groups()[1:] for item in inputs.values())


def _account(turn: Turn, rules: Rules) -> Compaction:
    refused = turn.failure.reason == TOO_LONG
    cause = cx.COMPACTION_CAUSE_TOO_LONG if refused else cx.COMPACTION_CAUSE_FULL
    return Compaction(cause=cause, strategy=rules.setup.strategy)


def _summary(state: State, rules: Rules, plan: Cut, answer: SummaryAnswer) -> tuple[str, list[str]]:
    """The new summary, and what it evicted. Raises `ValueError`."""
    if answer.fault:
        raise ValueError(answer.fault)
    if rules.setup.strategy == cx.STRATEGY_SUMMARIZE:
        return rules.shorten(answer.text, plan.summary_tokens, "shortened.output"), []
    last = state.standing.summary
    so_far = last.text if last.strategy == cx.STRATEGY_STATE else ""
    return record.amended(so_far, answer.text, plan.summary_tokens * BYTES_PER_TOKEN)


def _compacted(state: State, rules: Rules, plan: Cut, account: Compaction) -> State:
    after = state.copy()
    standing = after.standing
    if account.summary:
        standing.summary.CopyFrom(Summary(strategy=account.strategy, text=account.summary))
    elif not account.strategy:
        standing.ClearField("summary")
    head = rules.text("shortened.context")
    if standing.summary.text and plan.summary_tokens:
        remarks = rules.text("compacted.tainted") if standing.taint else ""
        head = rules.text(
            f"compacted.{cx.Strategy.Name(standing.summary.strategy)}",
            remarks=remarks if account.summary else remarks + rules.text("compacted.gap"),
            text=account.summary
            or rules.shorten(standing.summary.text, plan.summary_tokens, "shortened.output"),
        )
    after.replace_context([user_entry(head), *plan.kept])
    return after


def _event(state: State, after: State, account: Compaction) -> Event:
    if after.turn is not None:
        for name in ("failure", "summary_answer", "summary_tries"):
            after.turn.ClearField(name)
    kept = set(after.context)
    dropped = [entry for entry in state.context if entry not in kept]
    account.dropped_tokens = sum(entry.tokens for entry in dropped)
    shown = {entry.input_id for entry in kept} | {""}
    account.dropped_inputs.extend(
        dict.fromkeys(entry.input_id for entry in dropped if entry.input_id not in shown)
    )
    if account.summary:
        account.taint.extend(state.standing.taint)

    # Copying a long queue into every checkpoint would make the journal grow with its square.
    # So it is copied only once as much has left the context.
    after.standing.trimmed_tokens += state.context_tokens - after.context_tokens
    whole = _waiting_bytes(after) <= after.standing.trimmed_tokens * BYTES_PER_TOKEN
    if whole:
        after.standing.trimmed_tokens = 0
    else:
        after.queued, after.undecided, after.held = {}, {}, {}
    compacted = Compacted(
        dropped_messages=len(dropped), compaction=account, checkpoint=after.to_checkpoint()
    )
    return Event(compacted=compacted) if whole else Event(trimmed=compacted)

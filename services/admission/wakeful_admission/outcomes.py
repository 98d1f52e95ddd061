"""Counts the outcomes that no worker gives: `ignored` and `cancelled`."""

import logging
from collections.abc import Iterable

from opentelemetry.metrics import Meter

from wakeful.journal.events import STATE_NAMES, is_settled
from wakeful_protos.journal.v1.event_pb2 import StateChange

log = logging.getLogger("wakeful.admission")


class Outcomes:
    def __init__(self, meter: Meter) -> None:
        self._counter = meter.create_counter("wakeful.input.outcomes", "{input}")

    def count(self, committed: Iterable[StateChange]) -> None:
        for change in committed:
            if change.reason == "cancelled":  # A busy channel's ignored ones would flood the log.
                log.info("Input %s: failed(cancelled)", change.input_id)
            if is_settled(change.state):
                state = {"wakeful.input.state": STATE_NAMES[change.state]}
                self._counter.add(1, {**state, "wakeful.input.reason": change.reason})

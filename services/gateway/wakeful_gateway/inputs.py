"""Submitting an input, and waiting for its outcome."""

import asyncio
import uuid
from contextlib import suppress

from opentelemetry.trace import SpanKind

from wakeful import limits
from wakeful.errors import UnavailableError, WakefulError
from wakeful.journal.events import is_settled
from wakeful.journal.reading import Reader
from wakeful.rpc.methods import Caller
from wakeful.tasks import signalled
from wakeful.telemetry import INPUT_ID, SESSION, Tracer
from wakeful_gateway.admission import Admission
from wakeful_gateway.hints import POLL_SECONDS, Hints
from wakeful_protos.admission.v1.admission_pb2 import Submission
from wakeful_protos.gateway.v1.operator_pb2 import SubmitRequest
from wakeful_protos.journal.v1.input_pb2 import Input


class Inputs:
    def __init__(self, admission: Admission, reader: Reader, hints: Hints, tracer: Tracer) -> None:
        self._admission = admission
        self._reader = reader
        self._hints = hints
        self._tracer = tracer

    async def submit(self, request: SubmitRequest, caller: Caller) -> Input:
        session = limits.session_name(request.session)
        span = self._tracer.start("Submit", caller.traceparent, {SESSION: session}, SpanKind.SERVER)
        submission = Submission(
            session=session,
            request_id=request.request_id or uuid.uuid4().hex,
            text=request.text,
            source=request.source,
            files=request.files,
            sender=caller.name,
            shared_only=caller.name != limits.OPERATOR,
            traceparent=span.traceparent,
        )
        try:
            # Listen first, or a quick outcome's hint would be missed.
            with self._hints.on(session, outcomes_only=True) as settled:
                verdict = await self._admission.admit(submission)
                span.attributes[INPUT_ID] = verdict.input_id
                if not request.wait:
                    return await self._reader.input(verdict.input_id)
                if verdict.repeated:
                    settled.set()
                return await self._outcome(verdict.input_id, settled)
        except WakefulError as error:
            span.fail(error.code)
            raise
        finally:
            span.end()

    async def get(self, input_id: str, *, wait: bool = False) -> Input:
        found = await self._reader.input(input_id)
        if not wait or is_settled(found.state):
            return found
        with self._hints.on(found.session, outcomes_only=True) as settled:
            settled.set()
            return await self._outcome(input_id, settled)

    async def _outcome(self, input_id: str, settled: asyncio.Event) -> Input:
        while True:
            await signalled(settled, POLL_SECONDS)
            with suppress(UnavailableError):
                found = await self._reader.input(input_id)
                if is_settled(found.state):
                    return found

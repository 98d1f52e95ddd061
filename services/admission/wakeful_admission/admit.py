"""Turns submissions into inputs."""

import hashlib
from collections.abc import Sequence

from opentelemetry.trace import Span, SpanKind, Tracer

from wakeful import limits
from wakeful.database import Database
from wakeful.errors import ConflictError, OverloadedError, WakefulError
from wakeful.journal import admitting
from wakeful.journal.admitting import Admitted, NewInput, admission_event, new_input_id
from wakeful.telemetry import INPUT_ID, SESSION, continuing, mark_failed, traceparent_of
from wakeful.text import Redactor
from wakeful_protos.admission.v1.admission_pb2 import Submission, Verdict
from wakeful_protos.journal.v1.event_pb2 import InputAdmitted


class Door:
    def __init__(self, database: Database, tracer: Tracer, redact: Redactor) -> None:
        self._database = database
        self._tracer = tracer
        self._redact = redact

    async def admit(self, submissions: Sequence[Submission]) -> list[Verdict]:
        spans = [
            self._tracer.start_span("admit", continuing(s.traceparent), SpanKind.SERVER)
            for s in submissions
        ]
        try:
            checked = [self._check(*pair) for pair in zip(submissions, spans, strict=True)]
            valid = [new for new in checked if isinstance(new, NewInput)]
            stored = iter(await admitting.admit(self._database, valid) if valid else ())
            return [
                _verdict(_judge(new, next(stored)) if isinstance(new, NewInput) else new, span)
                for new, span in zip(checked, spans, strict=True)
            ]
        finally:
            for span in spans:
                span.end()

    def _check(self, submission: Submission, span: Span) -> NewInput | WakefulError:
        try:
            session = limits.session_name(submission.session)
            source = limits.check_name("source", submission.source or limits.OPERATOR)
            limits.check_request_id(submission.request_id)
            size = limits.check_text(submission.text)
        except WakefulError as error:
            return error
        span.set_attribute(SESSION, session)
        trusted = source == limits.OPERATOR
        admitted = InputAdmitted(
            input_id=new_input_id(),
            attempt=1,
            text=self._redact(submission.text),
            source=source,
            sender=submission.sender,
            addressed=not source.endswith(".ambient"),
            taint="" if trusted else source,
            traceparent=traceparent_of(span),
        )
        content = hashlib.sha256(f"{source}\n{submission.text}".encode()).digest()[:16]
        event = admission_event(admitted)
        return NewInput(
            session, trusted, admitted.input_id, submission.request_id, content, size, event
        )


def _judge(new: NewInput, admitted: Admitted) -> Admitted | WakefulError:
    if admitted.verdict == "conflict":
        return ConflictError(
            f"The request id {new.request_id!r} was already used for another message, "
            f"input {admitted.input_id}."
        )
    if admitted.verdict == "full":
        return OverloadedError(
            f"Session {new.session} has reached its limit of {limits.MAX_OPEN_INPUTS:,} open "
            f"inputs or {limits.MAX_OPEN_BYTES >> 20} MiB. Send this again once some have ended."
        )
    return admitted


def _verdict(outcome: Admitted | WakefulError, span: Span) -> Verdict:
    if isinstance(outcome, WakefulError):
        mark_failed(span, outcome.code)
        return Verdict(refusal_code=outcome.code, refusal=str(outcome))
    span.set_attribute(INPUT_ID, outcome.input_id)
    return Verdict(input_id=outcome.input_id, repeated=outcome.verdict == "repeated")

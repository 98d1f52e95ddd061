"""Turns submissions into inputs."""

import hashlib
from collections.abc import Sequence

from opentelemetry.trace import SpanKind

from wakeful import limits, links
from wakeful.attachments import prepare
from wakeful.database import Database
from wakeful.errors import ConflictError, RefusedError, WakefulError
from wakeful.journal import admitting
from wakeful.journal.admitting import Admitted, NewInput, admission_event, new_input_id
from wakeful.journal.files import store_files
from wakeful.telemetry import INPUT_ID, SESSION, Span, Tracer
from wakeful.text import Redactor, first_line, visible
from wakeful_admission.backlog import Backlog
from wakeful_admission.own_inputs import own_input
from wakeful_protos.admission.v1.admission_pb2 import AdmitOwnRequest, Submission, Verdict
from wakeful_protos.journal.v1.event_pb2 import InputAdmitted
from wakeful_protos.journal.v1.file_pb2 import Attachment, Upload

# By input id, then by SHA-256.
Files = dict[str, dict[str, bytes]]

_MOST_LINKS = 1000
_LONGEST_NAME = 100


class Door:
    def __init__(
        self, database: Database, backlog: Backlog, tracer: Tracer, redact: Redactor
    ) -> None:
        self._database = database
        self._backlog = backlog
        self._tracer = tracer
        self._redact = redact

    async def admit(self, submissions: Sequence[Submission]) -> list[Verdict]:
        spans = [
            self._tracer.start("admit", s.traceparent, {}, SpanKind.SERVER) for s in submissions
        ]
        try:
            files: Files = {}
            pairs = zip(submissions, spans, strict=True)
            checked = [await self._prepare(submission, span, files) for submission, span in pairs]
            stored = iter(await self._store([n for n in checked if isinstance(n, NewInput)], files))
            return [
                _verdict(next(stored) if isinstance(new, NewInput) else new, span)
                for new, span in zip(checked, spans, strict=True)
            ]
        finally:
            for span in spans:
                span.end()

    async def admit_own(self, request: AdmitOwnRequest) -> str:
        new = own_input(request, self._redact)
        (outcome,) = await self._store([new], {})
        if isinstance(outcome, WakefulError):
            raise outcome
        return outcome.input_id

    async def _store(self, inputs: list[NewInput], files: Files) -> list[Admitted | WakefulError]:
        allowance = await self._backlog.allowance()
        stored = await self._commit(inputs, files, allowance)
        self._backlog.grow(sum(one.verdict == "admitted" for one in stored))
        return [
            self._backlog.refusal(new.session, allowance)
            if one.verdict == "full"
            else _judge(new, one)
            for new, one in zip(inputs, stored, strict=True)
        ]

    async def _commit(self, inputs: list[NewInput], files: Files, allowance: int) -> list[Admitted]:
        if not files:
            return await admitting.admit(self._database, inputs, allowance) if inputs else []
        async with self._database.transaction() as transaction:
            stored = await admitting.admit(transaction, inputs, allowance)
            for new, admitted in zip(inputs, stored, strict=True):
                if new.id in files and admitted.verdict == "admitted":
                    await store_files(transaction, new.session, files[new.id])
            return stored

    async def _prepare(
        self, submission: Submission, span: Span, files: Files
    ) -> NewInput | WakefulError:
        """The bytes of its attachments go into `files`."""
        try:
            session = limits.check_unreserved(limits.session_name(submission.session))
            source = limits.check_name("source", submission.source or limits.OPERATOR)
            limits.check_request_id(submission.request_id)
            limits.check_files([len(upload.data) for upload in submission.files])
            size = limits.check_text(submission.text, has_files=bool(submission.files))
        except WakefulError as error:
            return error
        span.attributes[SESSION] = session
        trusted = source == limits.OPERATOR
        text = self._redact(submission.text)
        admitted = InputAdmitted(
            input_id=new_input_id(),
            attempt=1,
            text=text,
            source=source,
            sender=submission.sender,
            addressed=not source.endswith(".ambient"),
            taint="" if trusted else source,
            traceparent=span.traceparent,
            awaits_attention=not trusted,
            links=links.digests(links.urls_in(text, typed=True), _MOST_LINKS) if trusted else b"",
        )
        if submission.HasField("origin"):
            admitted.origin.CopyFrom(submission.origin)
            admitted.origin.author = visible(first_line(submission.origin.author, _LONGEST_NAME))
        content = hashlib.sha256(f"{source}\n{submission.text}".encode())
        for upload in submission.files:
            attachment, blobs = await self._attach(upload, vouched=trusted and upload.trusted)
            admitted.attachments.append(attachment)
            files.setdefault(admitted.input_id, {}).update(blobs)
            content.update(f"\0{attachment.trusted}{attachment.file.sha256}{upload.name}".encode())
            size += len(attachment.preview.encode())
        return NewInput(
            session=session,
            private=trusted and not submission.shared_only and limits.may_be_private(session),
            id=admitted.input_id,
            request_id=submission.request_id,
            content_hash=content.digest()[:16],
            size=size,
            event=admission_event(admitted),
            title=visible(first_line(submission.title, _LONGEST_NAME)),
            shared_only=submission.shared_only or (submission.HasField("origin") and not trusted),
        )

    async def _attach(
        self, upload: Upload, *, vouched: bool
    ) -> tuple[Attachment, dict[str, bytes]]:
        name, data = self._redact(upload.name), self._redact.in_bytes(upload.data)
        attachment, blobs = await prepare(Upload(name=name, data=data))
        attachment.trusted, attachment.preview = vouched, self._redact(attachment.preview)
        return attachment, blobs


def _judge(new: NewInput, admitted: Admitted) -> Admitted | WakefulError:
    if admitted.verdict == "conflict":
        return ConflictError(
            f"The request id {new.request_id!r} was already used for another message, "
            f"input {admitted.input_id}."
        )
    if admitted.verdict == "private":
        return RefusedError(f"Session {new.session} is private, and this is not the operator's.")
    return admitted


def _verdict(outcome: Admitted | WakefulError, span: Span) -> Verdict:
    if isinstance(outcome, WakefulError):
        span.fail(outcome.code)
        return Verdict(
            refusal_code=outcome.code, refusal=str(outcome), retry_after_seconds=outcome.retry_after
        )
    span.attributes[INPUT_ID] = outcome.input_id
    return Verdict(input_id=outcome.input_id, repeated=outcome.verdict == "repeated")

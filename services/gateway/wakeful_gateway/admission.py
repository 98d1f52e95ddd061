"""The gateway's calls to admission."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from wakeful.batching import Batcher
from wakeful.errors import DeadlineError, UnavailableError, WakefulError
from wakeful.rpc.line import Line
from wakeful.rpc.peer import CALL_SECONDS
from wakeful.rpc.replicas import Replicas
from wakeful_protos.admission.v1.admission_pb2 import (
    AdmitRequest,
    AdmitResponse,
    Submission,
    Verdict,
)

_FILES_SECONDS = 540
# Enough tries to ride out the restart of admission or the database.
_ADMIT_TRIES = 20
_RETRY_SECONDS = 0.25


class Admission:
    def __init__(self, replicas: Replicas) -> None:
        self._replicas = replicas
        self._line = Line(replicas, "Admit")
        self._batch = Batcher(self._admit_all)

    async def admit(self, submission: Submission) -> Verdict:
        """Submissions that arrive together share a call, and so a commit."""
        for _ in range(_ADMIT_TRIES - 1):
            try:
                return await self._admit(submission)
            except UnavailableError:
                await asyncio.sleep(_RETRY_SECONDS)
        return await self._admit(submission)

    async def _admit(self, submission: Submission) -> Verdict:
        # Files take time to read, and must not hold up the messages beside them.
        if submission.files:
            request = AdmitRequest(submissions=[submission])
            reply: AdmitResponse = await self.call(
                "Admit", request, _FILES_SECONDS, repeatable=True
            )
            (verdict,) = reply.verdicts
        else:
            verdict = await self._batch(submission)
        if verdict.refusal:
            raise WakefulError.from_code(
                verdict.refusal_code, verdict.refusal, verdict.retry_after_seconds
            )
        return verdict

    async def _admit_all(self, batch: list[Submission]) -> Sequence[Verdict]:
        with _lateness_as_outage():
            reply: AdmitResponse = await self._line.call(AdmitRequest(submissions=batch))
        return reply.verdicts

    async def call(
        self, method: str, request: Any, seconds: int = CALL_SECONDS, *, repeatable: bool = False
    ) -> Any:
        with _lateness_as_outage():
            return await self._replicas.call(method, request, seconds, repeatable=repeatable)


@contextmanager
def _lateness_as_outage() -> Iterator[None]:
    """The gateway's caller has not given up, so to it a passed deadline is an outage."""
    try:
        yield
    except DeadlineError as error:
        raise UnavailableError(str(error)) from None

"""The gateway's calls to admission."""

import asyncio
from typing import Any

import grpc

from wakeful.batching import Batcher
from wakeful.errors import DeadlineError, UnavailableError, WakefulError
from wakeful.rpc.channel import translate
from wakeful.rpc.replicas import Replicas
from wakeful_protos.admission.v1.admission_pb2 import AdmitRequest, Submission, Verdict
from wakeful_protos.admission.v1.admission_pb2_grpc import AdmissionServiceStub

_CALL_SECONDS = 20
_FILES_SECONDS = 540
# Enough tries to ride out the restart of admission or the database.
_ADMIT_TRIES = 20
_RETRY_SECONDS = 0.25


class Admission:
    def __init__(self, replicas: Replicas) -> None:
        self._replicas = replicas
        self._stub: AdmissionServiceStub | None = None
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
            (verdict,) = await self._admit_all([submission], _FILES_SECONDS)
        else:
            verdict = await self._batch(submission)
        if verdict.refusal:
            raise WakefulError.from_code(verdict.refusal_code, verdict.refusal)
        return verdict

    async def _admit_all(
        self, batch: list[Submission], seconds: int = _CALL_SECONDS
    ) -> list[Verdict]:
        return list((await self.call("Admit", AdmitRequest(submissions=batch), seconds)).verdicts)

    async def call(self, method: str, request: Any, seconds: int = _CALL_SECONDS) -> Any:
        self._stub = self._stub or AdmissionServiceStub(self._replicas.any())
        try:
            return await getattr(self._stub, method)(request, timeout=seconds)
        except grpc.aio.AioRpcError as error:
            failure = translate(error, self._replicas.down)
        if isinstance(failure, DeadlineError):
            failure = UnavailableError(f"Admission did not answer in {seconds} s.")
        if isinstance(failure, UnavailableError):
            self._stub = None
        raise failure

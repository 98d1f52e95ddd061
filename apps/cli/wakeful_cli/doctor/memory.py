"""The embedder and the reranker, as the running turns service has them."""

from collections.abc import AsyncIterator

from wakeful import Client
from wakeful.errors import WakefulError
from wakeful.memory import TEST_SECONDS
from wakeful_cli.doctor.findings import Finding, fault, note, ok
from wakeful_cli.doctor.patient import Patient
from wakeful_protos.turns.v1.memory_pb2 import TestMemoryRequest


async def models(patient: Patient) -> AsyncIterator[Finding]:
    if not patient.turns or not any(patient.answers["gateway"]):
        memory = patient.settings and patient.settings.memory
        if memory and (memory.embedder or memory.reranker):
            yield note("Its models are not checked, since Wakeful is not running.")
        return
    try:
        async with Client.local() as client:
            reply = await client.call("TestMemory", TestMemoryRequest(), seconds=TEST_SECONDS)
    except WakefulError as error:
        yield fault(f"Its models could not be tested. {error}")
        return
    for model in reply.models:
        yield fault(model.fault) if model.fault else ok(f"The {model.role} {model.name} answered.")
    if not reply.models:
        yield ok("It is searched by keyword. With memory.embedder, it is searched by meaning too.")

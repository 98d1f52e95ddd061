"""Inputs that Wakeful gives itself, such as a repair's brief. No public call leads here."""

import hashlib

from wakeful import limits
from wakeful.journal.admitting import NewInput, admission_event, new_input_id
from wakeful.text import Redactor
from wakeful_protos.admission.v1.admission_pb2 import AdmitOwnRequest
from wakeful_protos.journal.v1.event_pb2 import InputAdmitted


def own_input(request: AdmitOwnRequest, redact: Redactor) -> NewInput:
    """It asks no hook, and its links carry none of the operator's authority."""
    limits.check_request_id(request.request_id)
    admitted = InputAdmitted(
        input_id=new_input_id(),
        attempt=1,
        text=redact(request.text),
        source=limits.check_name("source", request.source),
        sender="wakeful",
        addressed=request.addressed,
        traceparent=request.traceparent,
        own=True,
        carried_taint=request.taint,
    )
    return NewInput(
        session=limits.session_name(request.session),
        private=False,
        id=admitted.input_id,
        request_id=request.request_id,
        # Its id alone says which it is, so a text that is composed afresh is still a repeat.
        content_hash=hashlib.sha256(f"own {request.source}".encode()).digest()[:16],
        size=limits.check_text(request.text),
        event=admission_event(admitted),
        title=request.title,
    )

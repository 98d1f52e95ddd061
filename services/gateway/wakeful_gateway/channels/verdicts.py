"""The operator's word on a held call, given in their DM."""

import re
from dataclasses import dataclass

from wakeful.database import Database
from wakeful.errors import InvalidError, NotFoundError, RefusedError
from wakeful.text import well_formed
from wakeful_gateway.admission import Admission
from wakeful_gateway.channels import SQL
from wakeful_gateway.channels.alerts import Alerts
from wakeful_gateway.channels.interface import Message
from wakeful_gateway.channels.wording import Alert
from wakeful_protos.admission.v1.admission_pb2 import DecideRequest
from wakeful_protos.journal.v1 import effect_pb2 as fx

_VERDICTS = {
    "approve": (fx.VERDICT_APPROVED, "Approved."),
    "deny": (fx.VERDICT_DENIED, "Denied."),
    "happened": (fx.VERDICT_HAPPENED, "Recorded that it happened."),
    "did-not-happen": (fx.VERDICT_DID_NOT_HAPPEN, "Recorded that it did not happen."),
}
_COMMAND = re.compile(
    rf"`?!({'|'.join(_VERDICTS)})\b\s*(\w*)`?(.*)", re.ASCII | re.DOTALL | re.IGNORECASE
)
# A word and a code. The model could only pretend to act on that.
_MISTYPED = re.compile(r"`?!?([a-z-]+) +([0-9a-f]{10})`?()", re.IGNORECASE)


@dataclass(frozen=True)
class Verdicts:
    database: Database
    admission: Admission
    alerts: Alerts

    async def obey(self, message: Message) -> bool:
        """Whether the message was a command, which no model may see."""
        text = message.text.strip()
        command = _COMMAND.match(text) or _MISTYPED.fullmatch(text)
        if command is None or not message.place.private:
            return False
        word, key, note = command.groups()
        answer_key = f"answer {message.position}"
        try:
            if command.re is _MISTYPED:
                raise InvalidError(f"A command starts with one of !{', !'.join(_VERDICTS)}.")
            verdict, done = _VERDICTS[word.lower()]
            await self._decide(key.lower(), verdict, well_formed(note.strip()))
        except (InvalidError, NotFoundError, RefusedError) as error:
            await self.alerts.tell(Alert("That changed nothing.", str(error), key=answer_key))
        else:
            await self.alerts.tell(Alert(done, key=answer_key))
        return True

    async def _decide(self, key: str, verdict: fx.Verdict.ValueType, note: str) -> None:
        rows = await self.database.fetch(SQL.asked_call, key)
        if not rows:
            raise NotFoundError("No call has that code. Copy the command from its alert.")
        await self.admission.call("Decide", DecideRequest(**rows[0], verdict=verdict, note=note))

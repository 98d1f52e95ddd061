"""The installation as the doctor finds it. Any part of it may be missing or broken."""

from dataclasses import dataclass

from wakeful.errors import InvalidError
from wakeful.home import Home
from wakeful.rpc.describing import describe_replicas
from wakeful.settings import Settings
from wakeful_cli import services
from wakeful_protos.replica.v1.replica_pb2 import Replica


@dataclass(frozen=True)
class Patient:
    home: Home
    # As this command loads them. None if it cannot, and then `config_error` says why.
    settings: Settings | None
    config_error: str
    # By service. None stands for a process that does not answer.
    answers: dict[str, list[Replica | None]]

    @classmethod
    async def find(cls) -> "Patient":
        home = Home.find()
        answers = {name: await describe_replicas(home, name) for name in services.NAMES}
        try:
            return cls(home, Settings.load(home), "", answers)
        except InvalidError as error:
            return cls(home, None, str(error), answers)

    @property
    def running(self) -> bool:
        return any(self.answers.values())

    @property
    def replicas(self) -> list[Replica]:
        return [replica for answers in self.answers.values() for replica in answers if replica]

    @property
    def turns(self) -> list[Replica]:
        return [replica for replica in self.answers["turns"] if replica]

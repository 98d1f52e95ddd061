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
        try:
            settings, config_error = Settings.load(home), ""
        except InvalidError as error:
            settings, config_error = None, str(error)
        answers = {name: await describe_replicas(home, name, settings) for name in services.NAMES}
        return cls(home, settings, config_error, answers)

    @property
    def managed(self) -> bool:
        """Each service then has an environment and a home of its own."""
        return bool(self.settings and self.settings.cluster.manager)

    @property
    def running(self) -> bool:
        return any(self.answers.values())

    @property
    def replicas(self) -> list[Replica]:
        return [one for answers in self.answers.values() for one in answers if one and one.version]

    @property
    def refusals(self) -> list[str]:
        """Of the processes that would not describe themselves to this command."""
        answers = [one for answers in self.answers.values() for one in answers if one]
        return [refusal for one in answers if not one.version for refusal in one.faults]

    @property
    def turns(self) -> list[Replica]:
        return [replica for replica in self.replicas if replica.service == "turns"]

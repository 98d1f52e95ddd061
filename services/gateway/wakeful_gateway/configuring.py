"""The methods that change the installation's settings."""

from dataclasses import dataclass

from wakeful.rpc.replicas import Replicas
from wakeful.settings import Settings


@dataclass(frozen=True)
class ConfiguringServicer:
    settings: Settings
    turns: Replicas

"""What to do instead, where Kubernetes or Compose owns the config and the processes."""

from typing import TYPE_CHECKING

from wakeful.errors import RefusedError

if TYPE_CHECKING:
    from wakeful.settings import Settings

_RESTART = {
    "kubernetes": (
        "Kubernetes owns these processes. Run `kubectl -n wakeful rollout restart deployment`, "
        "which hands each session over between steps."
    ),
    "compose": (
        "Compose owns these processes. Run `docker compose restart`, "
        "which lets running steps finish."
    ),
}
_CONFIGURE = {
    "kubernetes": (
        "Kubernetes owns this config. Change wakeful.toml in your overlay, and run `kubectl apply "
        "-k` again. A model's key goes in the Secret wakeful-turns, as WAKEFUL_MODEL__API_KEY."
    ),
    "compose": (
        "Compose owns this config. Change deploy/compose/wakeful.toml, and run `docker compose up "
        "-d --force-recreate`. A model's key goes in deploy/compose/.env, as MODEL_API_KEY."
    ),
}


def refuse_restart(settings: "Settings") -> None:
    if settings.cluster.manager:
        raise RefusedError(_RESTART[settings.cluster.manager])


def refuse_configuring(settings: "Settings") -> None:
    if settings.cluster.manager:
        raise RefusedError(_CONFIGURE[settings.cluster.manager])

"""Runs an overlay's pods as processes, with the commands and environment that it gives them.

Only places differ. Each pod has a loopback address for `0.0.0.0`, a Service's name becomes its
pods' addresses, and each volume is a folder.
"""

import asyncio
import os
import random
import re
from dataclasses import dataclass
from pathlib import Path

from tests.cluster.network import issue, probe
from tests.deploy.programs import objects, pods
from tests.processes import PATIENCE, PROGRAM, Process


@dataclass
class Pod:
    spec: dict
    address: str
    folder: Path
    process: Process | None = None


class Overlay:
    def __init__(self, name, folder, secrets, replicas):
        self._folder, self._secrets = folder, secrets
        self._maps = {key: one["data"] for key, one in objects(name, "ConfigMap").items()}
        self._services = objects(name, "Service")
        self._started = []
        network = f"127.{random.randrange(1, 255)}.{random.randrange(255)}"
        templates = pods(name)
        self._labels = {key: templates[key]["metadata"]["labels"] for key in replicas}
        names = [(service, n) for service, count in replicas.items() for n in range(count)]
        self.pods = {
            (service, n): Pod(
                templates[service]["spec"], f"{network}.{at}", folder / f"{service}{n}"
            )
            for at, (service, n) in enumerate(names, 1)
        }

    def edit_config(self, old, new):
        for data in self._maps.values():
            if "wakeful.toml" in data:
                assert old in data["wakeful.toml"]
                data["wakeful.toml"] = data["wakeful.toml"].replace(old, new)

    async def __aenter__(self):
        return self

    async def __aexit__(self, *exception):
        for process in self._started:
            await process.kill()
            print(process.err, end="")

    async def start(self):
        # Every pod has the same one, so one run stands for all.
        pod = next(iter(self.pods.values()))
        (first,) = pod.spec["initContainers"]
        assert all(other.spec["initContainers"] == [first] for other in self.pods.values())
        migrated = await self._run(pod, first, first["args"]).result()
        assert migrated.code == 0, migrated.err
        for pod in self.pods.values():
            (container,) = pod.spec["containers"]
            pod.process = self._run(pod, container, container["args"])
        for pod in self.pods.values():
            await pod.process.printed("ready")
            async with asyncio.timeout(PATIENCE):
                for kind in ("startupProbe", "livenessProbe", "readinessProbe"):
                    asked = pod.spec["containers"][0][kind]["grpc"]
                    while not await probe(f"{pod.address}:{asked['port']}", asked["service"]):
                        await asyncio.sleep(0.1)

    async def exec(self, service, *arguments):
        """As `kubectl exec deploy/SERVICE -- wakeful ...`."""
        pod = self.pods[service, 0]
        return await self._run(pod, pod.spec["containers"][0], arguments).result()

    def _run(self, pod, container, arguments):
        mounts = {
            mount["mountPath"]: self._volume(pod, mount["name"])
            for mount in container.get("volumeMounts", [])
        }
        environment = {"PATH": os.environ["PATH"]}
        for source in container["envFrom"]:
            if "secretRef" in source:
                environment |= self._secrets[source["secretRef"]["name"]]
            else:
                given = self._maps[source["configMapRef"]["name"]]
                environment |= {k: self._placed(value, pod, mounts) for k, value in given.items()}
        pod.folder.mkdir(exist_ok=True)
        files = pod.folder / str(len(self._started))
        self._started.append(Process([PROGRAM, *arguments], environment, files))
        return self._started[-1]

    def _placed(self, value, pod, mounts):
        if value.startswith("/"):
            # The root is read-only, so a path must lie in a volume.
            (top,) = (each for each in mounts if Path(value).is_relative_to(each))
            return str(mounts[top] / Path(value).relative_to(top))
        if named := re.fullmatch(r"([a-z]+):(\d+)", value):
            service = self._services[named[1]]["spec"]
            assert service["clusterIP"] == "None"
            return ",".join(
                f"{other.address}:{named[2]}"
                for (name, _), other in self.pods.items()
                if service["selector"].items() <= self._labels[name].items()
            )
        return value.replace("0.0.0.0", pod.address)

    def _volume(self, pod, name):
        (volume,) = (each for each in pod.spec["volumes"] if each["name"] == name)
        if "secret" in volume:
            folder = self._folder / volume["secret"]["secretName"]
            return folder if folder.exists() else issue(folder)["tls_ca"].parent
        shared = volume.get("persistentVolumeClaim", {}).get("claimName")
        folder = self._folder / shared if shared else pod.folder / name
        if not folder.exists():
            folder.mkdir(parents=True)
            for file, text in self._maps.get(volume.get("configMap", {}).get("name"), {}).items():
                (folder / file).write_text(text)
        return folder

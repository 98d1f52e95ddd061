"""What a real kube-apiserver and Compose say of `deploy/`."""

import json
import os
import subprocess
import time
from contextlib import ExitStack

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.cluster.network import issue
from tests.deploy.programs import OVERLAYS, ROOT, objects, pods, program, rendered, run
from tests.ports import free_port
from wakeful.rpc.replicas import SURVEY_SECONDS
from wakeful.settings import Settings, TurnsSettings
from wakeful_cli.services import NAMES

# As kubeadm sets up CoreDNS.
DNS_CACHE_SECONDS = 30


@pytest.fixture
def kubectl(tmp_path):
    """Against an API server of the test's own, which has no nodes."""
    tls = issue(tmp_path, name="127.0.0.1")
    etcd, port = f"http://127.0.0.1:{free_port()}", free_port()
    key, tokens = tmp_path / "accounts.key", tmp_path / "tokens.csv"
    plain = serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    key.write_bytes(
        ec.generate_private_key(ec.SECP256R1()).private_bytes(serialization.Encoding.PEM, *plain)
    )
    tokens.write_text("token,admin,1,system:masters\n")
    servers = {
        "etcd": {
            "data-dir": tmp_path / "etcd",
            "listen-client-urls": etcd,
            "advertise-client-urls": etcd,
            "listen-peer-urls": f"http://127.0.0.1:{free_port()}",
        },
        "kube-apiserver": {
            "etcd-servers": etcd,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "secure-port": port,
            "endpoint-reconciler-type": "none",
            "tls-cert-file": tls["tls_cert"],
            "tls-private-key-file": tls["tls_key"],
            "token-auth-file": tokens,
            "authorization-mode": "RBAC",
            "service-account-key-file": key,
            "service-account-signing-key-file": key,
            "service-account-issuer": "https://localhost",
            "disable-admission-plugins": "ServiceAccount",
        },
    }
    client = [program("kubectl"), f"--server=https://127.0.0.1:{port}", "--token=token"]
    client += [f"--certificate-authority={tls['tls_ca']}", f"--cache-dir={tmp_path / 'cache'}"]
    client += [f"--kubeconfig={os.devnull}", "--warnings-as-errors"]

    def kubectl(*arguments, given=""):
        return subprocess.run([*client, *arguments], input=given, capture_output=True, text=True)

    with ExitStack() as stack:
        for name, options in servers.items():
            command = [program(name), *(f"--{key}={value}" for key, value in options.items())]
            stack.callback(stack.enter_context(subprocess.Popen(command)).kill)
        deadline = time.monotonic() + 120
        while kubectl("get", "--raw=/readyz").returncode:
            assert time.monotonic() < deadline, "The API server did not start."
            time.sleep(0.5)
        yield kubectl


def test_an_api_server_accepts_every_overlay_under_restricted(kubectl):
    namespace = objects(OVERLAYS[0], "Namespace")["wakeful"]
    assert namespace["metadata"]["labels"]["pod-security.kubernetes.io/enforce"] == "restricted"
    # A dry run needs the namespace to be there, and takes the policy from its labels.
    assert kubectl("apply", "-f-", given=json.dumps(namespace)).returncode == 0
    toolbox = (ROOT / "deploy/kubernetes/toolbox.yaml").read_text()
    for manifests in (*map(rendered, OVERLAYS), toolbox):
        done = kubectl("apply", "--dry-run=server", "-f-", given=manifests)
        assert (done.returncode, done.stderr) == (0, "")

    turns = json.dumps(objects(OVERLAYS[0], "Deployment")["turns"])
    lax = turns.replace('Escalation": false', 'Escalation": true')
    refused = kubectl("apply", "--dry-run=server", "-f-", given=lax)
    assert refused.returncode and "violate PodSecurity" in refused.stderr


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_pods_are_bounded_and_hold_only_their_own_secrets(overlay):
    holders = {}
    for name, pod in pods(overlay).items():
        spec = pod["spec"]
        assert spec["automountServiceAccountToken"] is False
        for container in spec["containers"] + spec.get("initContainers", []):
            assert container["securityContext"]["readOnlyRootFilesystem"]
            assert container["resources"]["limits"].keys() == {"cpu", "memory"}
            for source in container.get("envFrom", []):
                holders.setdefault(source.get("secretRef", {}).get("name"), set()).add(name)
        if name in NAMES:
            assert spec["terminationGracePeriodSeconds"] > TurnsSettings().drain_seconds + 10
    for user in ("gateway", "turns"):
        assert holders[f"wakeful-{user}"] == {user, "admission"}, "Admission redacts them."
    assert holders["wakeful-cluster"] == holders["wakeful-database"] == set(NAMES)
    assert objects(overlay, "PodDisruptionBudget").keys() == set(NAMES)


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_an_old_pod_outlasts_the_dns_answers_that_name_only_it(overlay):
    for name in NAMES:
        spec = objects(overlay, "Deployment")[name]["spec"]
        assert spec["strategy"]["rollingUpdate"]["maxUnavailable"] == 0
        assert spec["minReadySeconds"] > DNS_CACHE_SECONDS + SURVEY_SECONDS


def test_compose_gives_each_service_settings_that_load(tmp_path, monkeypatch):
    secrets = ("POSTGRES_PASSWORD", "CLUSTER_TOKEN", "GATEWAY_TOKEN", "MODEL_API_KEY")
    (tmp_path / "env").write_text("".join(f"{name}=the-{name}-of-a-test\n" for name in secrets))
    folder = ROOT / "deploy/compose"
    command = program("docker-compose"), "--env-file", tmp_path / "env", "config", "--format=json"
    services = json.loads(run(*command, cwd=folder))["services"]

    assert services.keys() == {*NAMES, "migrate", "postgres", "jaeger"}
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    for name in NAMES:
        with monkeypatch.context() as patch:
            for key, value in {
                **services[name]["environment"],
                "WAKEFUL_CONFIG_DIR": folder,
            }.items():
                patch.setenv(key, str(value))
            settings = Settings.load()
        assert services[name]["command"] == ["serve", name]
        assert all(settings.cluster.places_of(other) == [(other, 7480)] for other in NAMES)
        assert bool(settings.model.api_key) == (name in ("turns", "admission"))
        assert bool(settings.gateway.token) == (name in ("gateway", "admission"))

"""The network policies, read as Kubernetes defines them. No network plugin runs here."""

import itertools
import re
from dataclasses import dataclass
from ipaddress import ip_address, ip_network

import pytest

from tests.deploy.programs import OVERLAYS, ROOT, objects, pods
from wakeful_cli.services import NAMES

CLUSTER_PORT = 7480


@dataclass
class End:
    """A pod, or with no namespace something outside the cluster."""

    labels: dict
    namespace: dict | None
    address: str = "10.1.2.3"


OURS = {"kubernetes.io/metadata.name": "wakeful"}
DNS = End({"k8s-app": "kube-dns"}, {"kubernetes.io/metadata.name": "kube-system"})
INTERNET = End({}, None, "203.0.113.7")
NEIGHBOUR = End({}, {"kubernetes.io/metadata.name": "other"})
UNLABELLED = End({}, OURS)


def labelled(label):
    return End({}, {label: "true"})


def selects(selector, labels):
    expressions = selector.get("matchExpressions", [])
    assert all(each["operator"] == "In" for each in expressions)
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        labels.get(each["key"]) in each["values"] for each in expressions
    )


def names(peer, end):
    if block := peer.get("ipBlock"):
        ranges = map(ip_network, [block["cidr"], *block.get("except", [])])
        inside, *excepted = (ip_address(end.address) in each for each in ranges)
        return inside and not any(excepted)
    return (
        end.namespace is not None
        and selects(peer.get("namespaceSelector", {"matchLabels": OURS}), end.namespace)
        and selects(peer.get("podSelector", {}), end.labels)
    )


class Network:
    def __init__(self, overlay):
        self.policies = [one["spec"] for one in objects(overlay, "NetworkPolicy").values()]
        self.pods = {k: End(pod["metadata"]["labels"], OURS) for k, pod in pods(overlay).items()}

    def allows(self, source, target, port, protocol="TCP"):
        source, target = (
            self.pods[one] if isinstance(one, str) else one for one in (source, target)
        )
        return self._lets(source, "Egress", "to", target, port, protocol) and self._lets(
            target, "Ingress", "from", source, port, protocol
        )

    def _lets(self, pod, direction, side, other, port, protocol):
        binding = [
            policy
            for policy in self.policies
            if pod.namespace == OURS
            and direction in policy["policyTypes"]
            and selects(policy["podSelector"], pod.labels)
        ]
        return not binding or any(
            (not rule.get(side) or any(names(peer, other) for peer in rule[side]))
            and (
                not rule.get("ports")
                or (port, protocol)
                in [(p["port"], p.get("protocol", "TCP")) for p in rule["ports"]]
            )
            for policy in binding
            for rule in policy.get(direction.lower(), [])
        )


def calls_in_the_code():
    """The gateway asks every service for its status, and a backup pauses every turns replica."""
    calls = {("gateway", name) for name in NAMES} | {("turns", "turns")}
    for name in NAMES:
        for file in (ROOT / "services" / name).rglob("*.py"):
            called = re.findall(r'(?:Replicas|replicas_of)\([\w.]+, "(\w+)"\)', file.read_text())
            calls |= {(name, other) for other in called}
    return calls


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_services_reach_exactly_those_that_their_code_calls(overlay):
    network = Network(overlay)
    pairs = itertools.product(NAMES, NAMES)
    assert {pair for pair in pairs if network.allows(*pair, CLUSTER_PORT)} == calls_in_the_code()


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_each_other_needed_connection_is_allowed(overlay):
    network = Network(overlay)
    outside = End({}, None, "10.200.0.5"), labelled("wakeful/collects-traces")
    postgres, collector = ("postgres", "jaeger") if overlay == "single-node" else outside
    needed = [
        *((name, DNS, 53, protocol) for name in NAMES for protocol in ("UDP", "TCP")),
        *((name, postgres, 5432) for name in NAMES),
        *((name, collector, 4317) for name in NAMES),
        *((labelled("wakeful/calls-gateway"), "gateway", port) for port in (7470, 7471)),
        ("gateway", INTERNET, 443),
        ("turns", INTERNET, 443),
        ("turns", INTERNET, 80),
        ("turns", labelled("wakeful/serves-agent"), 11434),
    ]
    assert [each for each in needed if not network.allows(*each)] == []


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_the_rest_is_denied(overlay):
    network = Network(overlay)
    strangers, ports = (INTERNET, NEIGHBOUR, UNLABELLED), (4317, 5432, 7470, 7471, 7480, 7481)
    private = [End({}, None, address) for address in ("169.254.169.254", "192.168.1.1")]
    unwanted = [
        *itertools.product(strangers, network.pods, ports),
        *itertools.product(network.pods, [*private, NEIGHBOUR], (80, 443)),
        *itertools.product(set(network.pods) - {"gateway", "turns"}, [INTERNET], (80, 443)),
        *((labelled("wakeful/calls-gateway"), name, CLUSTER_PORT) for name in NAMES),
        ("turns", "gateway", 7470),
    ]
    assert [each for each in unwanted if network.allows(*each)] == []

"""Keeps requests on the public internet, but for the hosts that the operator listed."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from wakeful import links
from wakeful.text import first_line
from wakeful_turns.tools.declaring import Scope, ToolError

Address = IPv4Address | IPv6Address
Resolve = Callable[[str], Awaitable[Sequence[str]]]

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Not public, though `is_global` says so in some versions of Python. The last is Azure's host agent.
_SPECIAL = [
    ip_network(network)
    for network in ("192.0.0.0/24", "192.88.99.0/24", "2002::/16", "3fff::/20", "168.63.129.16/32")
]


def is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address):
        # On a network with IPv6 alone, every IPv4 host resolves to one of these.
        if address in _NAT64:
            return is_public(IPv4Address(address.packed[-4:]))
        if address not in _GLOBAL_UNICAST:
            return False
    special = any(address in network for network in _SPECIAL)
    return address.is_global and not address.is_multicast and not special


def literal_address(host: str) -> Address | None:
    """The address that `host` spells, also in such ways as `0x7f.1` and `2130706433`."""
    with suppress(ValueError):
        return ip_address(host)
    with suppress(OSError, ValueError):
        return IPv4Address(socket.inet_aton(host.rstrip(".")))
    return None


async def look_up(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


@dataclass(frozen=True)
class Guard:
    allow_hosts: Sequence[str]
    resolve: Resolve

    def admit(self, scope: Scope, text: str) -> str:
        """The normalized URL. It looks up no name, since a name can carry data."""
        try:
            url = links.normalized(text)
        except ValueError as error:
            raise ToolError(f"Cannot use {first_line(text)!r} as a URL: {error}.") from None
        if address := literal_address(links.host_of(url)):
            self._check(scope, url, [address])
        return url

    async def addresses(self, scope: Scope, url: str) -> list[Address]:
        """Connect to these and never to the name, which may resolve otherwise the next time."""
        host = links.host_of(url)
        literal = literal_address(host)
        try:
            found = [literal] if literal else [ip_address(a) for a in await self.resolve(host)]
        except (OSError, ValueError):
            raise ToolError(f"Cannot find the host {host}.") from None
        self._check(scope, url, found)
        return found

    def _check(self, scope: Scope, url: str, addresses: Sequence[Address]) -> None:
        listed = scope.private and links.is_listed(url, self.allow_hosts)
        if not listed and not all(map(is_public, addresses)):
            remedy = (
                f"The operator can list {url.split('/')[2]} in web.allow_hosts."
                if scope.private
                else "A shared session reaches only public ones."
            )
            raise ToolError(f"{links.host_of(url)} is not a public address. {remedy}")

"""Where browsers reach the console, and which pages may call it."""

from ipaddress import ip_address

from aiohttp import web
from yarl import URL

from wakeful.errors import ForbiddenError
from wakeful.settings import GatewaySettings

_LOOPBACK_OF_WILDCARD = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}
_FIX = "Behind a proxy, set gateway.public_url to the address that the browser uses."


class Origins:
    def __init__(self, gateway: GatewaySettings, port: int) -> None:
        host = _LOOPBACK_OF_WILDCARD.get(gateway.host, gateway.host)
        self.url = gateway.public_url or str(URL.build(scheme="http", host=host, port=port))
        self._origin = str(URL(self.url).origin())
        self._names = {"localhost", host.lower(), URL(self.url).raw_host}

    def check_host(self, http: web.Request) -> None:
        """A stranger can point a name of theirs at this machine, but not an address."""
        try:
            host = URL(f"http://{http.host}").raw_host or ""
            if host not in self._names:
                ip_address(host)
        except ValueError:
            raise ForbiddenError(f"The console is not served under this name. {_FIX}") from None

    def check(self, http: web.Request) -> str:
        """Returns the caller's origin, which is the console's own."""
        self.check_host(http)
        origin = http.headers.get("Origin", "")
        if origin not in (self._origin, f"http://{http.host}"):
            raise ForbiddenError(f"The call does not come from the console's own page. {_FIX}")
        return origin

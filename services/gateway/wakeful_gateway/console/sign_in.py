"""One-time codes, and the browsers that have used one."""

import hmac
import secrets
from dataclasses import dataclass
from datetime import timedelta

from wakeful.database import Database
from wakeful.errors import UnauthenticatedError
from wakeful_gateway.console import SQL

CODE_LIFE = timedelta(minutes=15)
BROWSER_LIFE = timedelta(days=90)


@dataclass(frozen=True)
class Browser:
    """A browser proves itself with both halves.

    Script cannot read the cookie, but every port of the host is sent it. The key is in the page's
    storage, which no other port can read.
    """

    key: str
    cookie: str


class SignIns:
    def __init__(self, database: Database, token: str) -> None:
        self._database = database
        self._token = token.encode()

    async def new_code(self) -> str:
        code = secrets.token_urlsafe(24)
        await self._database.fetch(SQL.add_code, self._digest(code), CODE_LIFE)
        return code

    async def redeem(self, code: str) -> Browser:
        browser = Browser(secrets.token_urlsafe(24), secrets.token_urlsafe(24))
        digests = map(self._digest, (code, browser.key, browser.cookie))
        if not await self._database.fetch(SQL.redeem_code, *digests, BROWSER_LIFE):
            raise UnauthenticatedError("That link has expired or has been used.")
        return browser

    async def check(self, browser: Browser) -> None:
        digests = map(self._digest, (browser.key, browser.cookie))
        if not await self._database.fetch(SQL.find_browser, *digests):
            raise UnauthenticatedError("This browser is not signed in. Run `wakeful open`.")

    async def sign_out(self, key: str) -> None:
        await self._database.fetch(SQL.remove_browser, self._digest(key))

    def _digest(self, secret: str) -> bytes:
        return hmac.digest(self._token, secret.encode(errors="replace"), "sha256")

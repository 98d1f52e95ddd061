"""How a browser signs in over HTTP, and how its later calls are recognised."""

import hashlib
from urllib.parse import urlsplit

from aiohttp import web

from wakeful.limits import OPERATOR
from wakeful.rpc.methods import Caller, as_wakeful_error
from wakeful_gateway.console.origins import Origins
from wakeful_gateway.console.sign_in import BROWSER_LIFE, Browser, SignIns
from wakeful_gateway.http_api import error_response

_CODE_HEADER = "Wakeful-Code"
_KEY_HEADER = "Wakeful-Key"


class Door:
    def __init__(self, origins: Origins, sign_ins: SignIns) -> None:
        self._origins = origins
        self._sign_ins = sign_ins

    async def sign_in(self, http: web.Request) -> web.Response:
        try:
            origin = self._origins.check(http)
            browser = await self._sign_ins.redeem(http.headers.get(_CODE_HEADER, ""))
        except Exception as error:
            return error_response(as_wakeful_error(error))
        response = web.json_response({"key": browser.key})
        response.set_cookie(
            self._cookie_name(origin),
            browser.cookie,
            max_age=int(BROWSER_LIFE.total_seconds()),
            secure=origin.startswith("https:"),
            httponly=True,
            samesite="Strict",
        )
        return response

    async def caller(self, http: web.Request) -> Caller:
        origin = self._origins.check(http)
        cookie = http.cookies.get(self._cookie_name(origin), "")
        await self._sign_ins.check(Browser(http.headers.get(_KEY_HEADER, ""), cookie))
        return Caller(OPERATOR)

    def _cookie_name(self, origin: str) -> str:
        """All ports of a host share their cookies, so two homes need two names."""
        place = origin + urlsplit(self._origins.url).path
        return f"wakeful_{hashlib.sha256(place.encode(errors='replace')).hexdigest()[:12]}"

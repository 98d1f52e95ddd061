"""The console's static files. They hold no data, so they need no sign-in."""

import hashlib
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from wakeful.errors import ForbiddenError
from wakeful_gateway.console.origins import Origins

_STATIC = Path(__file__).with_name("static")
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self' blob:",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types markdown",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cache-Control": "no-cache",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


def routes(origins: Origins) -> list[web.RouteDef]:
    files = (file for file in _STATIC.rglob("*") if file.suffix in _TYPES)
    return [web.get(_address(file), _serving(file, origins)) for file in files]


def _address(file: Path) -> str:
    return "/" + file.relative_to(_STATIC).as_posix().removesuffix("index.html")


def _serving(file: Path, origins: Origins) -> Handler:
    """Read once, so that an upgrade on disk cannot give a running gateway newer pages."""
    body = file.read_bytes()
    tag = f'"{hashlib.sha256(body).hexdigest()[:16]}"'
    headers = {**_HEADERS, "ETag": tag, "Content-Type": f"{_TYPES[file.suffix]}; charset=utf-8"}

    async def serve(http: web.Request) -> web.Response:
        try:
            origins.check_host(http)
        except ForbiddenError as error:
            return web.Response(status=403, text=f"{error}\n")
        if http.headers.get("If-None-Match") == tag:
            return web.Response(status=304, headers=headers)
        return web.Response(body=body, headers=headers)

    return serve

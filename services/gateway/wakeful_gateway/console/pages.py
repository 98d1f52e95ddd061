"""The console's static files. They hold no data, so they need no sign-in."""

import hashlib
from pathlib import Path

from aiohttp import web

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
_FOR_EVER = "max-age=31536000, immutable"
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


def routes(origins: Origins) -> list[web.RouteDef]:
    """Read once, so that an upgrade on disk cannot give a running gateway newer pages.

    All but the first page lie under a digest of them, so a browser need never ask for them twice.
    """
    files = {
        file.relative_to(_STATIC).as_posix(): file.read_bytes()
        for file in sorted(_STATIC.rglob("*"))
        if file.suffix in _TYPES
    }
    version = hashlib.sha256(repr(files).encode()).hexdigest()[:16]
    index = files.pop("index.html").replace(b"{version}", version.encode())

    async def first_page(http: web.Request) -> web.Response:
        return _response(http, origins, index, ".html", "no-cache")

    async def other_file(http: web.Request) -> web.Response:
        if (path := http.match_info["path"]) not in files:
            raise web.HTTPNotFound
        # During a rolling upgrade, the first page may have come from a gateway of another version.
        caching = _FOR_EVER if http.match_info["version"] == version else "no-store"
        return _response(http, origins, files[path], Path(path).suffix, caching)

    return [web.get("/", first_page), web.get("/{version:[0-9a-f]{16}}/{path:.+}", other_file)]


def _response(
    http: web.Request, origins: Origins, body: bytes, suffix: str, caching: str
) -> web.Response:
    try:
        origins.check_host(http)
    except ForbiddenError as error:
        return web.Response(status=403, text=f"{error}\n")
    kind = f"{_TYPES[suffix]}; charset=utf-8"
    headers = {**_HEADERS, "Cache-Control": caching, "Content-Type": kind}
    return web.Response(body=body, headers=headers)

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
    return [
        web.get("/", _serving(index, ".html", "no-cache", origins)),
        *(
            web.get(f"/{version}/{path}", _serving(body, Path(path).suffix, _FOR_EVER, origins))
            for path, body in files.items()
        ),
    ]


def _serving(body: bytes, suffix: str, caching: str, origins: Origins) -> Handler:
    kind = f"{_TYPES[suffix]}; charset=utf-8"
    headers = {**_HEADERS, "Cache-Control": caching, "Content-Type": kind}

    async def serve(http: web.Request) -> web.Response:
        try:
            origins.check_host(http)
        except ForbiddenError as error:
            return web.Response(status=403, text=f"{error}\n")
        return web.Response(body=body, headers=headers)

    return serve

"""Ollama drops the start of a prompt that is longer than its context, and reports no error."""

from contextlib import suppress

import aiohttp

from wakeful.settings import ModelSettings

PORT = 11434
# What Ollama gives a model on a machine with under 24 GiB of video memory.
SMALLEST_CONTEXT = 4096
_TIMEOUT = aiohttp.ClientTimeout(total=10)


async def context_tokens(route: ModelSettings) -> int:
    """The context of the route's model, which a request must have loaded just before."""
    url = route.base_url.removesuffix("/v1") + "/api/ps"
    with suppress(aiohttp.ClientError, TimeoutError, ValueError, LookupError, TypeError):
        async with aiohttp.request("GET", url, timeout=_TIMEOUT, allow_redirects=False) as reply:
            for loaded in (await reply.json())["models"]:
                if loaded["name"] in (route.name, f"{route.name}:latest"):
                    return int(loaded["context_length"])
    return SMALLEST_CONTEXT

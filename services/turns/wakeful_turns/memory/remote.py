"""A model behind HTTP: OpenAI's `/embeddings`, and the `/rerank` of Cohere, Jina and llama.cpp."""

from collections.abc import Sequence
from typing import Any

import aiohttp
import orjson

from wakeful.sections.memory import MemoryRoute
from wakeful_turns.memory.models import ModelError, RejectedError
from wakeful_turns.model.transport import proxy_for

_LARGEST_ANSWER = 32 << 20
# llama.cpp answers 500 to a text that is too long for it.
_MAY_BE_THE_TEXT = (400, 413, 422, 500)


class Remote:
    def __init__(self, route: MemoryRoute) -> None:
        self._route = route
        self._session = aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar())

    async def embed(self, texts: Sequence[str], *, query: bool) -> list[list[float]]:
        return _in_order(await self._post("embeddings", {"input": texts}), "data", "embedding")

    async def rerank(self, query: str, texts: Sequence[str]) -> list[float]:
        answer = await self._post("rerank", {"query": query, "documents": texts})
        return _in_order(answer, "results", "relevance_score")

    async def close(self) -> None:
        await self._session.close()

    async def _post(self, path: str, fields: dict[str, object]) -> bytes:
        route, body = self._route, bytearray()
        key = route.api_key.get_secret_value()
        async with self._session.post(
            f"{route.base_url}/{path}",
            json={"model": route.name, **fields},
            headers={"Authorization": f"Bearer {key}"} if key else {},
            proxy=proxy_for(route.base_url),
            allow_redirects=False,
        ) as response:
            async for part in response.content.iter_any():
                body += part
                if len(body) > _LARGEST_ANSWER:
                    raise ModelError("its answer is over 32 MiB")
        if response.status != 200:
            kind = RejectedError if response.status in _MAY_BE_THE_TEXT else ModelError
            raise kind(f"it answered {response.status} {body.decode(errors='replace')}")
        return bytes(body)


def _in_order(answer: bytes, items: str, field: str) -> list[Any]:
    try:
        # Some servers leave out an index of zero.
        found = sorted(orjson.loads(answer)[items], key=lambda item: item.get("index", 0))
        return [item[field] for item in found]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ModelError(f"its answer has no `{items}` that each hold `{field}`") from None

"""An embedder and a reranker on loopback. They know a few synonyms, and nothing else."""

import random
import re
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import TestServer

KEY = "the-search-models-key"
SYNONYMS = {"automobile": "car", "physician": "doctor"}
# It refuses any batch that holds this word.
POISON = "unembeddable"


def meanings(text):
    return [SYNONYMS.get(word, word) for word in re.findall(r"\w{3,}", text.lower())]


def vector(model, text):
    """The sum of a random direction for each word, and another for each model."""
    words = [random.Random(f"{model} {word}") for word in meanings(text)]
    return [sum(word.gauss() for word in words) for _ in range(256)]


class SearchModels:
    def __init__(self):
        # A status, or a body, to answer with in place of the right one.
        self.broken = None
        self.embedded = []
        self.favourite = ""

    def settings(self, role, name="fake"):
        route = {"name": name, "base_url": self.base_url, "api_key": KEY}
        return {f"memory.{role}.{key}": value for key, value in route.items()}

    async def answer(self, request):
        asked = await request.json()
        if request.headers.get("Authorization") != f"Bearer {KEY}":
            raise web.HTTPUnauthorized
        if isinstance(self.broken, int):
            return web.Response(status=self.broken, text=f"No use, {KEY}.")
        if self.broken:
            return web.json_response(self.broken)
        if request.match_info["path"] == "rerank":
            scores = [float(self.favourite in text) for text in asked["documents"]]
            results = [{"index": at, "relevance_score": one} for at, one in enumerate(scores)]
            return web.json_response({"results": results[::-1]})
        if not asked["input"] or any(POISON in text or not text for text in asked["input"]):
            raise web.HTTPBadRequest
        self.embedded += [(asked["model"], text) for text in asked["input"]]
        vectors = [vector(asked["model"], text) for text in asked["input"]]
        data = [{"index": at, "embedding": one} for at, one in enumerate(vectors)]
        return web.json_response({"data": data[::-1]})


@asynccontextmanager
async def search_models():
    models, app = SearchModels(), web.Application()
    app.router.add_post("/v1/{path:embeddings|rerank}", models.answer)
    async with TestServer(app) as server:
        models.base_url = str(server.make_url("/v1"))
        yield models

"""A model that runs in this process, through fastembed, on one thread."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TypeVar

import platformdirs

from wakeful_turns.memory.models import ModelError

if TYPE_CHECKING:
    from fastembed import TextEmbedding
    from fastembed.rerank.cross_encoder import TextCrossEncoder

# What the name `local` stands for.
_EMBEDDER = "Xenova/all-MiniLM-L6-v2"
_RERANKER = "Xenova/ms-marco-MiniLM-L-6-v2"
# Each text of a batch is padded to the longest.
_BATCH = 4

T = TypeVar("T")


class Local:
    def __init__(self, name: str) -> None:
        if not find_spec("fastembed"):
            raise ModelError("it needs a base_url, or `pip install 'wakeful[memory]'`")
        self._name = name
        self._thread = ThreadPoolExecutor(1)
        cache = platformdirs.user_cache_path("wakeful") / "models"
        self._options: dict[str, Any] = {"cache_dir": str(cache), "threads": 1}

    async def embed(self, texts: Sequence[str], *, query: bool) -> list[list[float]]:
        def run() -> list[list[float]]:
            embed = self._embedder.query_embed if query else self._embedder.passage_embed
            return [vector.tolist() for vector in embed(texts, batch_size=_BATCH)]

        return await self._on_thread(run)

    async def rerank(self, query: str, texts: Sequence[str]) -> list[float]:
        return await self._on_thread(lambda: list(self._reranker.rerank(query, texts, _BATCH)))

    async def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    async def _on_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._thread.submit(work))

    @cached_property
    def _embedder(self) -> "TextEmbedding":
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType

        if all(model["model"] != _EMBEDDER for model in TextEmbedding.list_supported_models()):
            source = ModelSource(hf=_EMBEDDER)
            TextEmbedding.add_custom_model(_EMBEDDER, PoolingType.MEAN, True, source, dim=384)
        return TextEmbedding(_EMBEDDER if self._name == "local" else self._name, **self._options)

    @cached_property
    def _reranker(self) -> "TextCrossEncoder":
        from fastembed.rerank.cross_encoder import TextCrossEncoder

        return TextCrossEncoder(_RERANKER if self._name == "local" else self._name, **self._options)

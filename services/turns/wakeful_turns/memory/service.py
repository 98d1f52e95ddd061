"""Memory, put together."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from wakeful.database import Database
from wakeful.settings import Settings
from wakeful.tasks import in_background
from wakeful_turns.memory.entries import Entries
from wakeful_turns.memory.indexing import Indexer
from wakeful_turns.memory.models import Embedder, Model, Reranker
from wakeful_turns.memory.search import Searcher
from wakeful_turns.memory.vectors import Vectors
from wakeful_turns.memory.writing import Writer


class Memory:
    def __init__(self, database: Database, settings: Settings) -> None:
        embedder = Embedder(settings.memory.embedder, database, settings.redact)
        reranker = Reranker(settings.memory.reranker, database, settings.redact)
        self.database = database
        self.models = [model for model in (embedder, reranker) if model.name]
        self.entries = Entries(database)
        self.vectors = Vectors(database, settings, embedder)
        self.indexer = Indexer(database, self.vectors)
        self.writer = Writer(database, self.entries, self.vectors, settings.redact)
        self.searcher = Searcher(database, self.entries, self.vectors, reranker)


@asynccontextmanager
async def remembering(database: Database, settings: Settings) -> AsyncIterator[Memory]:
    memory = Memory(database, settings)
    async with AsyncExitStack() as stack:
        for model in memory.models:
            stack.push_async_callback(model.close)
        chores = memory.indexer.keep_up(), memory.vectors.keep_up(), *map(_warm, memory.models)
        await stack.enter_async_context(in_background(*chores))
        yield memory


async def _warm(model: Model) -> None:
    """So that the first search does not wait for a local model to load."""
    await model.test()

"""The settings of memory's search."""

from typing import Annotated

from pydantic import Field, SecretStr

from wakeful.sections.types import Credential, HttpUrl, Section


class MemoryRoute(Section):
    """With no URL, the model runs in the turns service."""

    name: Annotated[str, Field(min_length=1)]
    base_url: HttpUrl = ""
    api_key: Credential = SecretStr("")


class MemorySettings(Section):
    embedder: MemoryRoute | None = None
    reranker: MemoryRoute | None = None

    def secrets(self) -> list[str]:
        routes = filter(None, (self.embedder, self.reranker))
        return [route.api_key.get_secret_value() for route in routes]

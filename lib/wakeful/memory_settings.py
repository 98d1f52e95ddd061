"""The settings of memory's search."""

from typing import Self

from pydantic import SecretStr, model_validator

from wakeful.setting_types import Credential, HttpUrl, Section


class MemoryRoute(Section):
    """With a name and no URL, the model runs in the turns service."""

    name: str = ""
    base_url: HttpUrl = ""
    api_key: Credential = SecretStr("")

    @model_validator(mode="after")
    def _named(self) -> Self:
        if self.base_url and not self.name:
            raise ValueError("it should have a name beside its base_url")
        return self


class MemorySettings(Section):
    embedder: MemoryRoute = MemoryRoute()
    reranker: MemoryRoute = MemoryRoute()

    def secrets(self) -> list[str]:
        return [route.api_key.get_secret_value() for route in (self.embedder, self.reranker)]

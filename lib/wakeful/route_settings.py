"""A route: one model, on one server, through one API."""

from typing import Annotated, Any

from pydantic import Field, SecretStr

from wakeful.setting_types import Count, Credential, HttpUrl, Seconds, Section


class Route(Section):
    base_url: HttpUrl = ""
    name: str = ""
    api_key: Credential = SecretStr("")
    context_tokens: Annotated[Count, Field(ge=2000)] = 32_000
    max_output_tokens: Count | None = None
    vision: bool = True
    stall_seconds: Seconds = 300
    parameters: dict[str, Any] = Field(default_factory=dict)

    @property
    def configured(self) -> bool:
        return bool(self.base_url and self.name)

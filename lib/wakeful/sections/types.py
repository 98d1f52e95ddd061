"""The kinds of value that settings have."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr


def _http_url(value: str) -> str:
    parts = urlsplit(value)
    if value and (parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0):
        raise ValueError("it should start with http:// or https:// and name a host")
    if parts.username or parts.query:
        raise ValueError("it should hold no credentials or query; a key has a setting of its own")
    return value.rstrip("/")


def _postgres_url(value: SecretStr) -> SecretStr:
    if value and urlsplit(value.get_secret_value()).scheme not in ("postgres", "postgresql"):
        raise ValueError("it should start with postgresql://")
    return value


def _header_value(value: SecretStr) -> SecretStr:
    if not all("!" <= character <= "~" for character in value.get_secret_value()):
        raise ValueError("it should be printable ASCII without spaces")
    return value


def _no_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it should be a number")
    return value


NUMBER = BeforeValidator(_no_boolean)
HttpUrl = Annotated[str, AfterValidator(_http_url)]
PostgresUrl = Annotated[SecretStr, AfterValidator(_postgres_url)]
Credential = Annotated[SecretStr, AfterValidator(_header_value)]
Count = Annotated[int, Field(gt=0, lt=2**31), NUMBER]
Seconds = Annotated[float, Field(gt=0, le=10**7), NUMBER]
Port = Annotated[int, Field(ge=0, le=65535), NUMBER]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True
    )

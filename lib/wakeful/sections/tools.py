"""The settings of the agent's tools."""

import re
from collections.abc import Iterator, Mapping
from itertools import permutations
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from wakeful.links import host_pattern
from wakeful.sections.types import Count, HttpUrl, Port, Seconds, Section

Host = Annotated[str, AfterValidator(host_pattern)]
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")]


# These go along with a key. Removing `application/json` or a date would damage what is read.
_NO_SECRET = re.compile(r"accept(-.+)?|content-type|user-agent|.+-version", re.IGNORECASE)


def header_secrets(headers: Mapping[str, SecretStr]) -> Iterator[str]:
    """Each secret value, and the token after a scheme such as `Bearer`."""
    for name, value in headers.items():
        if not _NO_SECRET.fullmatch(name):
            yield from (secret := value.get_secret_value(), secret.partition(" ")[2].strip())


class WebSettings(Section):
    allow_hosts: list[Host] = Field(default_factory=list)
    # By host: the headers to add, such as `Authorization`.
    credentials: dict[Host, dict[str, SecretStr]] = Field(default_factory=dict)
    seconds: Seconds = 30
    fetch_mb: Count = 10
    download_mb: Count = 500
    download_seconds: Seconds = 600


class PackagesSettings(Section):
    # Unset: pip's own configuration decides.
    index_url: HttpUrl = ""


class McpServer(Section):
    """Either `command`, for stdio, or `url`, for streamable HTTP."""

    command: list[str] = Field(default_factory=list)
    env: dict[str, SecretStr] = Field(default_factory=dict)
    url: HttpUrl = ""
    headers: dict[str, SecretStr] = Field(default_factory=dict)
    # By the tool's name. Any that is not here is irreversible.
    classes: dict[str, Literal["read", "write", "irreversible"]] = Field(default_factory=dict)
    seconds: Seconds = 60


class McpSettings(Section):
    servers: dict[Name, McpServer] = Field(default_factory=dict)


class AndroidSettings(Section):
    enabled: bool = False
    # Unset: the only device that is attached.
    serial: str = ""
    adb_host: str = "127.0.0.1"
    adb_port: Port = 5037
    # How many ancestors of a changed node a screen's diff shows.
    ancestors: Annotated[int, Field(ge=0, le=100)] = 2


class Mount(Section):
    path: Annotated[Path, AfterValidator(lambda path: path.expanduser())]
    # Unset: every private session.
    session: str = ""
    writable: bool = False
    trusted: bool = False

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if not self.path.is_absolute():
            raise ValueError("a mount's path should be absolute")
        if self.writable and not self.session:
            raise ValueError("a writable mount should name the one session that it belongs to")
        return self


def _writable_ones_stand_alone(mounts: list[Mount]) -> list[Mount]:
    """Or what a tainted session wrote could reach another as trusted."""
    for one, other in permutations(mounts, 2):
        paths = one.path.resolve(), other.path.resolve()
        overlap = paths[0].is_relative_to(paths[1]) or paths[1].is_relative_to(paths[0])
        if overlap and one.writable:
            raise ValueError(f"the writable {one.path} overlaps the mount {other.path}")
    return mounts


class FilesSettings(Section):
    mounts: Annotated[list[Mount], AfterValidator(_writable_ones_stand_alone)] = Field(
        default_factory=list
    )


class EffectsSettings(Section):
    # Tools that need no approval in an untainted, private session. `*` is a wildcard.
    grants: list[str] = Field(default_factory=list)

"""The settings of the agent's tools."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, SecretStr

from wakeful.links import host_pattern
from wakeful.settings import Count, HttpUrl, Port, Seconds, Section

Host = Annotated[str, AfterValidator(host_pattern)]
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")]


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

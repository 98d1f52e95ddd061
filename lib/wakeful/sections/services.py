"""The small sections, each of which tunes one service."""

from typing import Annotated

from pydantic import Field, SecretStr

from wakeful.rpc.settings import joined
from wakeful.sections.types import Count, Credential, HttpUrl, Port, PostgresUrl, Seconds, Section

Snowflake = Annotated[int, Field(gt=0, lt=2**63)]


class TurnsSettings(Section):
    max_steps: Count = 50
    max_seconds: Count = 3600
    max_tokens: Count = 2_000_000
    max_messages: Count = 30
    cell_seconds: Seconds = 120
    idle_seconds: Seconds = 900
    max_active: Count = 2000
    max_queued: Count = 50_000
    max_idle_kernels: Count = 200
    lease_seconds: Annotated[Seconds, Field(ge=0.5)] = 10
    drain_seconds: Seconds = 20


class SandboxSettings(Section):
    memory_mb: Annotated[Count, Field(ge=128)] = 2048
    processes: Count = 256
    disk_mb: Count = 4096


class GatewaySettings(Section):
    host: str = "127.0.0.1"
    http_port: Port = 7470
    grpc_port: Port = 7471
    # Where browsers reach the console, if that is through a proxy.
    public_url: HttpUrl = ""
    # Where an input's trace can be seen. The default is a Jaeger on the same machine.
    trace_url: Annotated[str, Field(pattern="^https?://")] = (
        "http://localhost:16686/trace/{trace_id}"
    )
    token: Credential = SecretStr("")

    def address(self, port: int) -> str:
        return joined(self.host, port)

    @property
    def grpc_address(self) -> str:
        return self.address(self.grpc_port)


class DiscordSettings(Section):
    token: Credential = SecretStr("")
    # Your own account. Its DMs are private and trusted.
    operator: Snowflake | None = None
    # Who is heard. With none of these, nobody but the operator is.
    servers: list[Snowflake] = Field(default_factory=list)
    channels: list[Snowflake] = Field(default_factory=list)
    users: list[Snowflake] = Field(default_factory=list)
    # For a proxy.
    api_url: HttpUrl = "https://discord.com/api/v10"


class AttentionSettings(Section):
    max_bot_wakes: Count = 5


class DatabaseSettings(Section):
    url: PostgresUrl = SecretStr("")

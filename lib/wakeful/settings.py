"""Settings: `wakeful.toml` in the home, overridden by `WAKEFUL_<SECTION>__<KEY>`."""

import difflib
import hashlib
import json
import os
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated
from urllib.parse import unquote, urlsplit

from pydantic import (
    Field,
    PrivateAttr,
    SecretStr,
    ValidationError,
)
from pydantic_core import ErrorDetails
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from wakeful.config_file import ConfigFile
from wakeful.errors import InvalidError
from wakeful.home import Home
from wakeful.rpc.settings import ClusterSettings, joined
from wakeful.sections.context import ContextSettings
from wakeful.sections.memory import MemorySettings
from wakeful.sections.repair import RepairSettings
from wakeful.sections.routes import Routes
from wakeful.sections.spend import SpendSettings
from wakeful.sections.tools import (
    AndroidSettings,
    EffectsSettings,
    FilesSettings,
    McpSettings,
    PackagesSettings,
    WebSettings,
    header_secrets,
)
from wakeful.sections.types import Count, Credential, HttpUrl, Port, PostgresUrl, Seconds, Section
from wakeful.text import Redactor

_NAMES_A_SECRET = re.compile("KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH", re.IGNORECASE)


Snowflake = Annotated[int, Field(gt=0, lt=2**63)]


class ModelSettings(Routes):
    tries: Annotated[Count, Field(le=100)] = 5

    def rerouted(self, base_url: str, name: str, api_key: str, api: str) -> "ModelSettings":
        """These settings with another route. Raises `InvalidError`."""
        route = {"base_url": base_url, "name": name, "api_key": api_key, "api": api or "chat"}
        try:
            return ModelSettings.model_validate(dict(self) | route)
        except ValidationError as error:
            wrong = error.errors()[0]
            raise InvalidError(f"model.{wrong['loc'][0]} is wrong: {_problem(wrong)}.") from None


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


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="WAKEFUL_", env_nested_delimiter="__", env_ignore_empty=True, extra="forbid"
    )

    model: ModelSettings = ModelSettings()
    spend: SpendSettings = SpendSettings()
    context: ContextSettings = ContextSettings()
    turns: TurnsSettings = TurnsSettings()
    memory: MemorySettings = MemorySettings()
    sandbox: SandboxSettings = SandboxSettings()
    effects: EffectsSettings = EffectsSettings()
    web: WebSettings = WebSettings()
    files: FilesSettings = FilesSettings()
    packages: PackagesSettings = PackagesSettings()
    mcp: McpSettings = McpSettings()
    android: AndroidSettings = AndroidSettings()
    attention: AttentionSettings = AttentionSettings()
    repair: RepairSettings = RepairSettings()
    discord: DiscordSettings = DiscordSettings()
    gateway: GatewaySettings = GatewaySettings()
    database: DatabaseSettings = DatabaseSettings()
    cluster: ClusterSettings = ClusterSettings()

    _home: Home = PrivateAttr(default_factory=Home.find)
    _file: ConfigFile = PrivateAttr()
    _kept_ports: dict[str, int] = PrivateAttr(default_factory=dict)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings

    @classmethod
    def load(cls, home: Home | None = None) -> "Settings":
        """Raises `InvalidError`, naming the setting that is wrong and where it was set."""
        home = home or Home.find()
        return cls.from_file(home, ConfigFile.read(home.config))

    @classmethod
    def from_file(cls, home: Home, file: ConfigFile) -> "Settings":
        _refuse_unknown_sections(os.environ)
        values = file.values()
        # pydantic-settings would take some names, such as `_env_file`, as its own options.
        if unknown := [name for name in values if name not in cls.model_fields]:
            raise InvalidError(_unknown(file.place_of(unknown[:1]), unknown[0]))
        try:
            settings = cls(**values)
        except ValidationError as error:
            raise InvalidError(_explain(error.errors()[0], file)) from None
        except SettingsError as error:
            raise InvalidError(f"A WAKEFUL_ variable is wrong: {error}.") from None
        settings._home, settings._file = home, file
        return settings

    @property
    def home(self) -> Home:
        return self._home

    @property
    def file(self) -> ConfigFile:
        """As it was when these settings were loaded."""
        return self._file

    @property
    def kept_ports(self) -> dict[str, int]:
        return self._kept_ports

    def keeping_ports(self, ports: Mapping[str, int]) -> "Settings":
        """With these of the gateway's ports wherever 0 leaves the choice open."""
        kept = {name: port for name, port in ports.items() if not getattr(self.gateway, name)}
        settings = self.model_copy(update={"gateway": self.gateway.model_copy(update=kept)})
        settings._kept_ports = kept
        return settings

    @cached_property
    def token(self) -> str:
        """The operator's token. Empty before the home's first start."""
        if self.gateway.token or not self.home.token.exists():
            return self.gateway.token.get_secret_value()
        return self.home.token.read_text().strip()

    @property
    def database_url(self) -> str:
        """The outside database, or else the embedded one's socket."""
        return self.database.url.get_secret_value() or self.home.embedded_database_url

    @cached_property
    def redact(self) -> Redactor:
        url = urlsplit(self.database.url.get_secret_value())
        servers = self.mcp.servers.values()
        headers = [*self.web.credentials.values(), *(server.headers for server in servers)]
        found = [route.api_key.get_secret_value() for route in (self.model, *self.model.others())]
        found.append(self.token)
        tokens = self.discord.token, self.cluster.token, self.cluster.spare_token
        found += [token.get_secret_value() for token in tokens]
        found += self.memory.secrets()
        found += [secret for one in headers for secret in header_secrets(one)]
        found += [
            value.get_secret_value()
            for server in servers
            for name, value in server.env.items()
            if _NAMES_A_SECRET.search(name)
        ]
        if url.password:
            found.append(f"{url.username}:{url.password}@")
            # A password such as `postgres` is also a word that messages use.
            found += [] if url.password.isalpha() else [url.password, unquote(url.password)]
        return Redactor(found)

    def described(self) -> dict[str, str]:
        """Every setting by its dotted key, with a short hash in place of each secret."""
        return {
            f"{name}.{key}": describe(value)
            for name in type(self).model_fields
            for key, value in getattr(self, name)
        } | {f"gateway.{name}": "0" for name in self._kept_ports}

    def secret_keys(self) -> list[str]:
        """The dotted keys whose values are, or hold, a secret."""
        return [
            f"{name}.{key}"
            for name in type(self).model_fields
            for key, value in getattr(self, name)
            if _holds_secret(value)
        ]

    def fingerprint(self) -> str:
        return _short_hash(json.dumps(self.described()))


def _holds_secret(value: object) -> bool:
    if isinstance(value, Section | dict):
        value = list(dict(value).values())
    if isinstance(value, list):
        return any(map(_holds_secret, value))
    return isinstance(value, SecretStr) and bool(value)


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def describe(value: object) -> str:
    if isinstance(value, SecretStr):
        return f"secret {_short_hash(value.get_secret_value())[:6]}" if value else ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)  # A default of 300 loads as 300.0 when it is written out.
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True, default=_plain)


def _plain(value: object) -> object:
    if isinstance(value, Section):
        return dict(value)
    return describe(value) if isinstance(value, SecretStr) else str(value)


def variables() -> dict[str, str]:
    """The variable that sets each key that this process takes from its environment."""
    given = EnvSettingsSource(Settings)()
    return {
        f"{section}.{key}": _variable(f"{section}.{key}")
        for section, values in given.items()
        if isinstance(values, dict)
        for key in values
    }


def _keys() -> list[str]:
    return list(Settings.model_construct().described())


def _variable(key: str) -> str:
    return "WAKEFUL_" + key.upper().replace(".", "__")


def _did_you_mean(word: str, known: list[str]) -> str:
    close = difflib.get_close_matches(word, known, n=1)
    return f" Did you mean {close[0]}?" if close else ""


def _refuse_unknown_sections(environment: Mapping[str, str]) -> None:
    """pydantic-settings would silently ignore these."""
    sections = [_variable(name) for name in Settings.model_fields]
    for name in environment:
        section, doubled, _ = name.partition("__")
        meant_as_setting = doubled or name.startswith(tuple(f"{s}_" for s in sections))
        if name.startswith("WAKEFUL_") and meant_as_setting and section not in sections:
            known = [_variable(key) for key in _keys()]
            raise InvalidError(f"{name} is not a setting.{_did_you_mean(name, known)}")


def _explain(error: ErrorDetails, file: ConfigFile) -> str:
    path = [str(part) for part in error["loc"]]
    key = ".".join(path)
    place = _variable(key) if os.environ.get(_variable(key)) else file.place_of(path)
    if error["type"] == "extra_forbidden":
        return _unknown(place, key)
    if error["type"] == "model_type":
        return f"{place}: {key} is wrong: it should be a section, written [{key}]."
    return f"{place}: {key} is wrong: {_problem(error)}."


def _unknown(place: str, key: str) -> str:
    # A key that was appended to the file lands in whichever section came last.
    elsewhere = [one for one in _keys() if one.endswith("." + key.rpartition(".")[2])]
    if len(elsewhere) == 1:
        return f"{place}: {key} is not a setting. Did you mean {elsewhere[0]}?"
    known = [*_keys(), *Settings.model_fields]
    return f"{place}: {key} is not a setting.{_did_you_mean(key, known)}"


def _problem(error: ErrorDetails) -> str:
    return error["msg"].removeprefix("Value error, ").replace("Input should", "it should")

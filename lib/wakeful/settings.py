"""Settings: `wakeful.toml` in the home, overridden by `WAKEFUL_<SECTION>__<KEY>`."""

import json
import os
import re
from collections.abc import Mapping
from functools import cached_property
from urllib.parse import unquote, urlsplit

from pydantic import PrivateAttr, ValidationError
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
from wakeful.rpc.settings import ClusterSettings
from wakeful.sections.context import ContextSettings
from wakeful.sections.describing import describe, holds_secret, short_hash
from wakeful.sections.memory import MemorySettings
from wakeful.sections.mistakes import unknown_key, unknown_variable, variable_of, wrong_value
from wakeful.sections.repair import RepairSettings
from wakeful.sections.routes import ModelSettings
from wakeful.sections.services import (
    AttentionSettings,
    DatabaseSettings,
    DiscordSettings,
    GatewaySettings,
    SandboxSettings,
    TurnsSettings,
)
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
from wakeful.text import Redactor

__all__ = [
    "DiscordSettings",
    "GatewaySettings",
    "ModelSettings",
    "SandboxSettings",
    "Settings",
    "TurnsSettings",
    "describe",
    "variables",
]

_NAMES_A_SECRET = re.compile("KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH", re.IGNORECASE)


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
            raise InvalidError(unknown_key(file.place_of(unknown[:1]), unknown[0], _keys()))
        try:
            settings = cls(**values)
        except ValidationError as error:
            raise InvalidError(wrong_value(error.errors()[0], file, _keys())) from None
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
            if holds_secret(value)
        ]

    def fingerprint(self) -> str:
        return short_hash(json.dumps(self.described()))


def variables() -> dict[str, str]:
    """The variable that sets each key that this process takes from its environment."""
    given = EnvSettingsSource(Settings)()
    return {
        f"{section}.{key}": variable_of(f"{section}.{key}")
        for section, values in given.items()
        if isinstance(values, dict)
        for key in values
    }


def _keys() -> list[str]:
    return list(Settings.model_construct().described())


def _refuse_unknown_sections(environment: Mapping[str, str]) -> None:
    """pydantic-settings would silently ignore these."""
    sections = [variable_of(name) for name in Settings.model_fields]
    for name in environment:
        section, doubled, _ = name.partition("__")
        meant_as_setting = doubled or name.startswith(tuple(f"{s}_" for s in sections))
        if name.startswith("WAKEFUL_") and meant_as_setting and section not in sections:
            raise InvalidError(unknown_variable(name, _keys()))

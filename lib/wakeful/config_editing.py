"""Changes `wakeful.toml`, and keeps its comments and layout."""

from collections.abc import Mapping
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from wakeful.config_file import ConfigFile
from wakeful.errors import RefusedError
from wakeful.home import Home, write_private
from wakeful.managed import refuse_configuring
from wakeful.settings import Settings


class ConfigDraft:
    def __init__(self, home: Home) -> None:
        self._home = home
        refuse_configuring(settings := Settings.load(home))
        self._document = tomlkit.parse(settings.file.text)

    def table(self, *path: str) -> Any:
        """The table at `path`, made if need be. Any table that it gave before is stale then."""
        table: Any = self._document
        for name in path:
            if name not in table and not isinstance(table, InlineTable):
                return self._append(path)
            table = table.setdefault(name, tomlkit.inline_table())
        return table

    def settings(self) -> Settings:
        """Raises `InvalidError` if the draft would not load."""
        file = ConfigFile(self._home.config, tomlkit.dumps(self._document))
        return Settings.from_file(self._home, file)

    def save(self) -> None:
        try:
            write_private(self._home.config.resolve(), self.settings().file.text)
        except OSError as error:
            raise RefusedError(f"Cannot write {self._home.config}: {error.strerror}.") from None

    def _append(self, path: tuple[str, ...]) -> Any:
        # tomlkit may put a new header above dotted keys, which the table would then take in.
        text = f"{tomlkit.dumps(self._document).rstrip()}\n\n[{'.'.join(path)}]\n"
        self._document = tomlkit.parse(text.lstrip())
        return self.table(*path)


def inline(values: Mapping[str, Any]) -> InlineTable:
    """With no header at any depth, so it is safe to put anywhere."""
    table = tomlkit.inline_table()
    for key, value in values.items():
        table[key] = inline(value) if isinstance(value, dict) else value
    return table

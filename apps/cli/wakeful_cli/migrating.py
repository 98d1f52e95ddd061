"""The `migrate` command."""

import json

from wakeful.database import connected, migrations
from wakeful.errors import RefusedError
from wakeful.settings import Settings
from wakeful_cli import terminal


async def migrate(as_json: bool) -> None:
    settings = Settings.load()
    if not settings.database.url:
        raise RefusedError("Set database.url. The embedded Postgres is migrated as Wakeful starts.")
    async with connected(settings):
        version = len(migrations())
    said = f"The database has schema {version}."
    terminal.out(json.dumps({"schema_version": version}) if as_json else said)

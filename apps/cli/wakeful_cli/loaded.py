"""What a running gateway loaded, kept so that an edit to `wakeful.toml` locks no command out."""

import os
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress

from wakeful.client.connection import loaded_file
from wakeful.config_file import ConfigFile
from wakeful.home import Home, write_private
from wakeful.rpc.describing import describe_replicas
from wakeful.rpc.sockets import live_addresses
from wakeful.settings import Settings, variables


@asynccontextmanager
async def kept(settings: Settings) -> AsyncIterator[None]:
    """For as long as this process's gateway, which has started, runs on these settings."""
    home = settings.home
    # A token that the operator keeps in the environment stays off the disk.
    token = "" if "gateway.token" in variables() else settings.token
    with ExitStack() as stack:
        for address in await _own_addresses(home):
            for suffix, text in {".token": token, ".toml": settings.file.text}.items():
                path = loaded_file(home, address, suffix)
                path.parent.mkdir(mode=0o700, exist_ok=True)
                write_private(path, text)
                stack.callback(path.unlink, missing_ok=True)
        yield


def running_settings() -> Settings:
    """From the file as the running gateway loaded it, or else as it is now."""
    home = Home.find()
    for address in live_addresses(home, "gateway"):
        with suppress(FileNotFoundError):
            text = loaded_file(home, address, ".toml").read_text(encoding="utf-8")
            return Settings.from_file(home, ConfigFile(home.config, text))
    return Settings.load(home)


async def _own_addresses(home: Home) -> list[str]:
    addresses = live_addresses(home, "gateway")
    gateways = zip(addresses, await describe_replicas(home, "gateway"), strict=False)
    return [address for address, replica in gateways if replica and replica.pid == os.getpid()]

"""Which of discord.py's errors trying again cannot mend."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

import discord

from wakeful.text import first_line
from wakeful_gateway.channels.interface import MisconfiguredError, RejectedError

BAD_TOKEN = (
    "Discord refuses discord.token. Reset the token on the Bot page of the Developer Portal, "
    "set it, and run `wakeful restart`."
)
NO_INTENT = (
    "The Discord bot may not read messages. Switch on Message Content Intent on the Bot page of "
    "the Developer Portal, and run `wakeful restart`."
)
_AUTHENTICATION_FAILED = 4004
_PASSING = (HTTPStatus.UNAUTHORIZED, HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


@contextmanager
def rejections() -> Iterator[None]:
    try:
        yield
    except discord.HTTPException as error:
        if error.status in _PASSING or error.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            raise
        cause = first_line(error.text) or error.status
        raise RejectedError(f"Discord refused it: {cause} (code {error.code}).") from None


@contextmanager
def setup_errors() -> Iterator[None]:
    try:
        yield
    except discord.LoginFailure:
        raise MisconfiguredError(BAD_TOKEN) from None
    except discord.PrivilegedIntentsRequired:
        raise MisconfiguredError(NO_INTENT) from None
    except discord.ConnectionClosed as error:
        if error.code == _AUTHENTICATION_FAILED:
            raise MisconfiguredError(BAD_TOKEN) from None
        raise

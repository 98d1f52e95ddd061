"""The Discord bot, if one is set up."""

import asyncio
from collections.abc import AsyncIterator

import aiohttp

from wakeful.settings import DiscordSettings
from wakeful.text import first_line
from wakeful_cli.doctor.findings import Finding, fault, note, ok
from wakeful_cli.doctor.patient import Patient
from wakeful_gateway.channels.interface import MisconfiguredError

_ANSWER_SECONDS = 20


async def bot(patient: Patient) -> AsyncIterator[Finding]:
    if not patient.settings or not patient.settings.discord.token.get_secret_value():
        return
    settings = patient.settings.discord
    yield (login := await _log_in(settings))
    # A gateway has no other faults of its own than its channels'.
    for replica in filter(None, patient.answers["gateway"]):
        for problem in replica.faults:
            if problem != login.detail and problem not in replica.config_faults:
                yield fault(problem)
    if not (settings.operator or settings.servers or settings.channels or settings.users):
        yield note("Nobody is heard. Set discord.operator, or list servers, channels or users.")
    elif not settings.operator:
        yield note("No alerts reach you. Set discord.operator to your own user id.")


async def _log_in(settings: DiscordSettings) -> Finding:
    from discord import DiscordException

    from wakeful_gateway.channels.discord import Discord

    try:
        name = await asyncio.wait_for(Discord(settings).check(), _ANSWER_SECONDS)
    except MisconfiguredError as error:
        return fault(str(error))
    except (DiscordException, aiohttp.ClientError, OSError) as error:
        cause = first_line(str(error)) or "it took too long"
        return fault(f"Discord did not answer: {cause}. Check the network and discord.api_url.")
    return ok(f"The token is that of {name}, which may read messages.")

"""What an operator does with schedules."""

from tests.discord.scene import inputs_of
from wakeful_protos.gateway.v1 import schedules_pb2 as api


async def add(client, cron, timezone="UTC", prompt="Report", session="main"):
    request = api.CreateScheduleRequest(
        session=session, prompt=prompt, cron=cron, timezone=timezone
    )
    return (await client.call("CreateSchedule", request)).schedule


async def listed(client):
    return list((await client.call("ListSchedules", api.ListSchedulesRequest())).schedules)


async def change(client, schedule, how):
    request = api.ChangeScheduleRequest(id=schedule.id, change=f"SCHEDULE_CHANGE_{how}")
    return (await client.call("ChangeSchedule", request)).schedule


async def firings(client, session="main"):
    """Once each is held or has ended."""
    own = [one for one in await inputs_of(client, session) if one.source in ("schedule", "timer")]
    return [await client.get_input(one.id, wait=True) for one in own]

"""A request for each method, with whatever must happen before it can succeed."""

from collections.abc import Awaitable, Callable
from typing import Any

from benchmarks.gateway.model import FAIL, GO_ON, LOSE_ORDER, ORDER
from benchmarks.gateway.scene import LONG, Json, Scene, encoded, message, schedule, token, unique

WATCHED_EVENTS = 100

Maker = Callable[[Scene], Awaitable[Json]]


def given(make: Callable[[], Json] = dict, **fields: Any) -> Maker:
    """A request that needs nothing of the installation."""

    async def request(scene: Scene) -> Json:
        return {**make(), **fields}

    return request


def about(find: Maker, make: Callable[[Json], Json]) -> Maker:
    """A request about what `find` returns."""

    async def request(scene: Scene) -> Json:
        return make(await find(scene))

    return request


def on_input(find: Maker, **fields: Any) -> Maker:
    return about(find, lambda found: {"input_id": found["id"], **fields})


def said(text: str = "", **more: Any) -> Maker:
    """An input in a session of its own, so that it holds up no other."""
    return lambda scene: scene.say(text, unique("aside"), **more)


async def in_doubt(scene: Scene) -> Json:
    held = await said(LOSE_ORDER)(scene)
    await scene.call("Approve", input_id=held["id"])
    return await scene.settled(held)


async def inbox_entry(scene: Scene) -> Json:
    await said(FAIL)(scene)
    return (await scene.call("ListInbox", page_size=1))["entries"][0]


async def with_a_file(scene: Scene) -> Json:
    return await scene.say(files=[{"name": "a.txt", "data": encoded(message()), "trusted": True}])


async def long_session(scene: Scene) -> Json:
    return (await scene.call("GetSession", session=LONG))["session"]


async def latest_model_request(scene: Scene) -> Json:
    page = await scene.call("ListInputEvents", input_id=(await scene.say())["id"])
    return next(event for event in page["events"] if "model_requested" in event)


async def stopped_session(scene: Scene) -> Json:
    return (await scene.call("StopSession", session=LONG))["session"]


async def running_session(scene: Scene) -> Json:
    return (await scene.call("ResumeSession", session=LONG))["session"]


async def just_published(scene: Scene) -> Json:
    return (await scene.call("PublishRelease", **await scene.candidate()))["activation"]


def records() -> Json:
    record = {"speaker": "user", "time": "2026-01-01T00:00:00Z"}
    return {"records": [{"id": unique("line"), "text": message(), **record} for _ in range(20)]}


def last_events(session: Json) -> Json:
    return {"session": LONG, "after_seq": session["last_seq"] - WATCHED_EVENTS}


def by_name(session: Json) -> Json:
    return {"session": session["name"]}


def as_entry(note: Json) -> Json:
    return {"entry": {"id": note["id"]}}


def on_case(case: Json) -> Json:
    return {"case_id": case["id"]}


# In the order of timing: those that only read come before those that add to the installation.
REQUESTS: dict[str, Maker] = {
    "GetStatus": given(),
    "GetInput": on_input(Scene.latest_input),
    "ListInputs": given(session=LONG, newest_first=True),
    "ListInputEvents": on_input(Scene.latest_input),
    "ListEvents": about(long_session, last_events),
    "Watch": about(long_session, last_events),
    "Export": given(session=LONG),
    "ListInbox": given(),
    "ListSessions": given(),
    "GetSession": given(session=LONG),
    "ListTokens": given(),
    "ListPresets": given(),
    "ListNotices": given(),
    "ListSchedules": given(),
    "GetSpend": given(),
    "SearchMemory": given(query="Was the parcel due on Monday?"),
    "ListNotes": given(),
    "GetRelease": given(),
    "ListActivations": given(),
    "DiffReleases": given(),
    "ListCases": given(),
    "GetCase": about(Scene.largest_case, on_case),
    "AnswerMissed": about(Scene.largest_case, on_case),
    "RenderMarkdown": given(lambda: {"texts": [message() for _ in range(30)]}),
    "TestModel": given(),
    "TestMemory": given(),
    "CreateSignInLink": given(),
    "SignOut": given(browser_key="unknown"),
    "Submit": given(lambda: {"text": message()}, session=LONG, wait=True),
    "GetModelRequest": about(latest_model_request, lambda e: {"session": LONG, "seq": e["seq"]}),
    "GetFile": about(with_a_file, lambda i: {"session": LONG, "sha256": i["files"][0]["sha256"]}),
    "Fork": about(long_session, lambda found: {"session": LONG, "at_seq": found["last_seq"]}),
    "Retry": on_input(said(FAIL)),
    "Continue": on_input(said(GO_ON)),
    "Cancel": on_input(said(ORDER)),
    "Approve": on_input(said(ORDER)),
    "Deny": on_input(said(ORDER)),
    "Resolve": on_input(in_doubt, happened=True),
    "FlagInput": on_input(said(source="discord.ambient"), flag="FLAG_SHOULD_WAKE"),
    "Dismiss": about(inbox_entry, lambda entry: {"position": entry["position"]}),
    "DismissNotice": about(Scene.new_notice, lambda notice: {"id": notice["id"]}),
    "ChangePermissions": given(lambda: {"add": [{"host": f"{unique('host')}.example"}]}),
    "CreateToken": given(lambda: {"token": token()}),
    "RevokeToken": about(Scene.new_token, lambda made: {"name": made["name"]}),
    "CreateSchedule": given(schedule),
    "ChangeSchedule": about(
        Scene.new_schedule, lambda made: {"id": made["id"], "change": "SCHEDULE_CHANGE_CANCEL"}
    ),
    "ImportMemory": given(records, session=LONG),
    "AddNote": given(lambda: {"text": message()}, session=LONG),
    "GetMemory": about(Scene.new_note, as_entry),
    "EditNote": about(Scene.new_note, lambda note: {"id": note["id"], "text": message()}),
    "ConfirmMemory": about(Scene.new_note, as_entry),
    "ForgetMemory": about(Scene.new_note, as_entry),
    "PublishRelease": Scene.candidate,
    "RollBackRelease": about(just_published, lambda new: {"release_id": new["previous_id"]}),
    "StopSession": about(running_session, by_name),
    "ResumeSession": about(stopped_session, by_name),
    "ResetSession": given(session=LONG),
    "DeleteSession": about(said(), lambda found: {"session": found["session"]}),
}

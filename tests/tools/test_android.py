import json
import string
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from tests.fakes.adb import APP, FakeAdb, dump, view
from wakeful.errors import InvalidError
from wakeful.sections.tools import AndroidSettings
from wakeful_turns.tools.android import android_tools, device, performing
from wakeful_turns.tools.declaring import OutcomeUnknownError, Permit, Scope, ToolError

PERMIT = Permit(confined=False, is_listed=lambda _: False)


def button(text, top, **attributes):
    return view("Button", text, at=(800, top, 1000, top + 100), clickable=True, **attributes)


def chat(draft="", *, friend="Ann", top=1900, focused=False, send="Send", more=()):
    """The title is #1, the field #2 and the button #3."""
    field = view("EditText", draft, at=(0, top, 800, top + 100), name="draft", focused=focused)
    title = view("TextView", friend, at=(0, 0, 1000, 100))
    return dump(title, field, button(send, top, enabled=bool(draft)), *more)


def contacts(*names):
    """The buttons are #3, #6 and so on."""
    return dump(
        *(
            view("LinearLayout", "", view("TextView", name), button("Delete", 100 * place))
            for place, name in enumerate(names)
        )
    )


def tap(node, **more):
    return {"do": "tap", "node": node, **more}


def tapped(x, y):
    return ["input", "tap", str(x), str(y)]


class Session:
    def __init__(self, adb, tools):
        self.adb = adb
        self.tools = {tool.function.name.removeprefix("device."): tool for tool in tools}
        self.scope = Scope(private=True, workspace=Path())

    async def plan(self, function, **arguments):
        return await self.tools[function].plan(self.scope, arguments)

    async def call(self, function, **arguments):
        plan = await self.plan(function, **arguments)
        return (await self.tools[function].perform(self.scope, plan.arguments, PERMIT)).value

    async def approve(self, function, plan):
        """As another process would: from the stored arguments alone."""
        async with android_tools(settings_for(self.adb)) as tools:
            later = Session(self.adb, tools)
            stored = json.loads(json.dumps(plan.arguments))
            await later.tools[function].perform(later.scope, stored, PERMIT)


def settings_for(adb, **more):
    return AndroidSettings(enabled=True, adb_host="127.0.0.1", adb_port=adb.port, **more)


@asynccontextmanager
async def showing(screen, *upcoming, look=True, **settings):
    async with (
        FakeAdb(screen, list(upcoming)) as adb,
        android_tools(settings_for(adb, **settings)) as tools,
    ):
        session = Session(adb, tools)
        if look:
            await session.call("screen")
        yield session, adb


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(performing, "PAUSES", (0, 0))


async def test_there_are_no_tools_unless_enabled():
    async with android_tools(AndroidSettings()) as tools:
        assert tools == []
    code = "import sys, wakeful_turns.tools.android; sys.exit('adbutils' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


async def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "adbutils", None)
    with pytest.raises(InvalidError, match=r"wakeful\[android\]"):
        async with showing(chat()):
            pass


async def test_looking_taints_and_later_looks_are_diffs():
    async with showing(chat(), look=False) as (session, adb):
        assert all(tool.private for tool in session.tools.values())
        plan = await session.plan("screen")
        assert (plan.effect, plan.taint) == ("read", "device:screen")
        first = await session.call("screen")
        assert await session.call("screen", full=True) == first
        adb.screen = chat(friend="Bo")
        assert await session.call("screen") == 'in #0 Screen\n~ #1 TextView "Bo"'


@pytest.mark.parametrize(
    ("function", "arguments", "summary", "command"),
    [
        ("tap", {"node": 3}, f'tap Button "Send" beside "Ann" in {APP}', "tap 900 1950"),
        ("tap", {"node": "Send"}, 'tap Button "Send"', "tap 900 1950"),
        ("type", {"node": 2, "text": "!"}, 'type "!" into EditText:draft "Hi"', "text !"),
        ("swipe", {"direction": "up"}, "swipe up on Screen", "swipe 500 1500 500 500 300"),
        ("key", {"name": "enter"}, 'press enter on EditText:draft "Hi"', "KEYCODE_ENTER"),
        ("key", {"name": "recents"}, "press recents on the screen", "KEYCODE_APP_SWITCH"),
        ("launch", {"package": APP}, f"launch {APP}", f"-n {APP}/.Main$Inbox"),
    ],
)
async def test_an_action_is_shown_and_then_done_by_another_process(
    function, arguments, summary, command
):
    async with showing(chat("Hi", focused=True)) as (session, adb):
        plan = await session.plan(function, **arguments)
        assert plan.effect == "irreversible"
        assert plan.summary.startswith(f"On emulator-5554: {summary}")
        assert adb.actions == []
        await session.approve(function, plan)
        (action,) = adb.actions
        assert " ".join(action).endswith(command)


@pytest.mark.parametrize(
    ("before", "after", "why"),
    [
        (chat("Hi"), chat("Hi", send="Pay"), "has changed"),
        (chat("Hi"), chat("Hi", top=1000), "has changed"),
        (chat("Hi"), chat("Hi", friend="Bo"), "has changed"),
        (chat("Hi", friend="A" * 200), chat("Hi", friend="A" * 200 + "!"), "has changed"),
        (contacts("Ann", "Bo"), contacts("Cy", "Ann", "Bo"), "has changed"),
        (chat("Hi"), chat("Hi", more=[button("Pay", 1900)]), "covered"),
        (chat("Hi"), dump(button("Send", 1900), app="com.example.bank"), "another app"),
        (chat(), chat(), "disabled"),
    ],
    ids=["text", "place", "title", "long title", "row", "overlay", "app", "disabled"],
)
async def test_a_tap_is_refused_if_its_target_has_changed(before, after, why):
    async with showing(before) as (session, adb):
        plan = await session.plan("tap", node=3)
        adb.screen = after
        with pytest.raises(ToolError, match=why):
            await session.approve("tap", plan)
        assert adb.actions == []


async def test_a_change_elsewhere_refuses_nothing():
    async with showing(contacts("Ann", "Bo")) as (session, adb):
        adb.screen = contacts("Ann", "Cy", "Di")
        await session.call("tap", node=3)
        assert adb.actions == [tapped(900, 50)]


async def test_a_tap_on_a_row_avoids_the_button_inside_it():
    inside = view("Button", "Delete", at=(400, 0, 600, 100), clickable=True)
    row = view("LinearLayout", "Ann", inside, at=(0, 0, 1000, 100), clickable=True)
    async with showing(dump(row)) as (session, adb):
        await session.call("tap", node="Ann")
        assert adb.actions == [tapped(200, 50)]


async def test_an_approval_holds_for_one_device():
    async with showing(chat("Hi")) as (session, adb):
        plan = await session.plan("tap", node=3)
        adb.serials = ["another"]
        with pytest.raises(ToolError, match="another device"):
            await session.approve("tap", plan)
        assert adb.actions == []


async def test_a_batch_follows_its_own_changes_onto_screens_not_yet_seen():
    keyboard = {"top": 1000, "focused": True}
    dialog = dump(button("Allow", 500, app="android"), app="android")
    screens = chat(), chat(**keyboard), chat("Hi", **keyboard), dialog
    async with showing(*screens) as (session, adb):
        actions = [{"do": "type", "node": 2, "text": "Hi"}, tap(3), tap("Allow", app="android")]
        plan = await session.plan("batch", actions=actions)
        assert plan.summary.endswith('; (3) tap whatever then reads "Allow" in android')
        await session.approve("batch", plan)
        typed = ["input", "text", "Hi"]
        assert adb.actions == [tapped(400, 1950), typed, tapped(900, 1050), tapped(900, 550)]


async def test_a_batch_tells_alike_buttons_apart_by_their_rows():
    screens = contacts("Ann", "Bo", "Cy", "Di"), contacts("Bo", "Cy", "Di"), contacts("Ed", "Di")
    async with showing(*screens) as (session, adb):
        with pytest.raises(ToolError, match=r"stopped at action 3 of 3. Actions 1 to 2 were done"):
            await session.call("batch", actions=[tap(3), tap(9), tap(6)])
        assert adb.actions == [tapped(900, 50), tapped(900, 150)]


async def test_a_batch_does_nothing_if_any_target_changed_before_it_began():
    async with showing(contacts("Ann", "Bo")) as (session, adb):
        adb.screen = contacts("Ann", "Cy")
        with pytest.raises(ToolError, match="target of action 2 has changed"):
            await session.call("batch", actions=[tap(3), tap(6)])
        assert adb.actions == []


async def test_a_batch_does_not_guess_between_nodes_with_one_text():
    async with showing(chat(), contacts("Ann", "Bo"), look=False) as (session, adb):
        with pytest.raises(ToolError, match=r"2 nodes have that text.*Action 1 was done"):
            await session.call("batch", actions=[{"do": "launch", "package": APP}, tap("Delete")])
        assert len(adb.actions) == 1


@pytest.mark.parametrize(
    "text", [string.punctuation, "a; echo $HOME `id` && b", "100%sure", "'" * 400, "%s" * 200]
)
async def test_typed_text_arrives_as_it_is(text):
    async with showing(chat(focused=True)) as (session, adb):
        await session.call("type", node=2, text=text)
        assert adb.typed == text


async def test_nothing_is_typed_if_the_field_does_not_take_the_focus():
    async with showing(chat()) as (session, adb):
        with pytest.raises(ToolError, match="tapped, but nothing was typed"):
            await session.call("type", node=2, text="secret")
        assert adb.actions == [tapped(400, 1950)]


@pytest.mark.parametrize(
    ("function", "arguments", "why"),
    [
        ("tap", {"node": 99}, "no node #99"),
        ("tap", {"node": "Nothing"}, "0 nodes have that text"),
        ("type", {"node": 1, "text": "a"}, "not a text field"),
        ("type", {"node": 2, "text": "é\n"}, "printable ASCII"),
        ("key", {"name": "back; id"}, "`name`"),
        ("launch", {"package": "a.b; id"}, "`package`"),
        ("launch", {"package": "com.example.absent"}, "has no app"),
        ("batch", {"actions": [tap(1)] * 21}, "at most 20"),
        ("batch", {"actions": [tap(1), {"do": "shell"}]}, "Action 2: `do`"),
        ("batch", {"actions": [{"do": "launch", "package": APP}, tap(1)]}, "by its text"),
    ],
)
async def test_a_bad_action_gets_one_clear_line(function, arguments, why):
    async with showing(chat()) as (session, adb):
        with pytest.raises(ToolError, match=why):
            await session.call(function, **arguments)
        assert adb.actions == []


async def test_an_action_needs_a_look_first():
    async with showing(chat(), look=False) as (session, _):
        with pytest.raises(ToolError, match=r"device.screen\(\)` first"):
            await session.plan("key", name="back")


@pytest.mark.parametrize("failure", ["cut", "hang"])
async def test_an_action_that_is_not_confirmed_has_an_unknown_outcome(monkeypatch, failure):
    async with showing(chat("Hi")) as (session, adb):
        adb.answers, adb.failure = 3, failure
        if failure == "hang":
            monkeypatch.setattr(device, "COMMAND_SECONDS", 3)
        with pytest.raises(OutcomeUnknownError, match=r"action 2 of 3. Action 1 was done"):
            await session.call("batch", actions=[tap(3)] * 3)
        assert len(adb.actions) == 2


@pytest.mark.parametrize(
    ("trouble", "why"),
    [
        ({"answers": 0}, "was lost"),
        ({"serials": []}, "No Android device"),
        ({"serials": ["a", "b"]}, "Several devices"),
        ({"screen": b"ERROR: could not get idle state.\n"}, "gave no screen"),
        ({"screen": b"<?xml" + b" " * (5 << 20)}, "more than 4 MiB"),
    ],
)
async def test_trouble_before_an_action_is_a_plain_failure(trouble, why):
    async with showing(chat("Hi")) as (session, adb):
        vars(adb).update(trouble)
        with pytest.raises(ToolError, match=why):
            await session.call("tap", node=3)
        assert adb.actions == []


async def test_an_action_that_the_device_rejects_is_not_called_done():
    async with showing(chat("Hi")) as (session, adb):
        adb.status = 255
        with pytest.raises(ToolError, match="the action failed"):
            await session.call("tap", node=3)


async def test_a_named_device_is_the_only_one_used():
    async with showing(chat(), look=False, serial="mine") as (session, adb):
        with pytest.raises(ToolError, match="device 'mine' not found"):
            await session.call("screen")
        adb.serials.append("mine")
        assert (await session.call("screen")).startswith("#0 Screen")


async def test_no_adb_server_is_ever_started(monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", lambda *_, **__: pytest.fail("started a process"))
    async with showing(chat()) as (session, adb):
        adb.stop()
        with pytest.raises(ToolError, match=f"through adb at 127.0.0.1:{adb.port}"):
            await session.call("screen")

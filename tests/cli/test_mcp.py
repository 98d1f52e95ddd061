import stat
import tomllib

import pytest

from tests.cli.test_setup import on_terminal
from tests.fakes.mcp_server import TOKEN, FakeMcpServer
from tests.processes import Installation, assert_refused
from wakeful.settings import Settings
from wakeful_cli import mcp
from wakeful_turns.tools.mcp.pins import PinnedTool


@pytest.fixture
def server(tmp_path):
    return FakeMcpServer(tmp_path / "server")


@pytest.fixture
async def stopped(tmp_path):
    async with Installation(tmp_path) as installation:
        yield installation


def saved(installation):
    return tomllib.loads(installation.home.config.read_text())["mcp"]["servers"]["board"]


async def test_a_server_is_added_listed_and_removed_and_the_file_keeps_the_rest(stopped, server):
    mine = "# Mine.\n[turns]\nmax_steps = 7  # Few.\n"
    stopped.home.create()
    stopped.home.config.write_text(mine)
    options = ["--env", "KEY=its-own-key", "--write", "record", "--json"]
    added = await stopped.run("mcp", "add", "board", *options, "--", *server.command)
    assert "Reads the notice board." in added.err
    assert added.json["server"]["tools"]["record"] == "write"
    assert saved(stopped) == {
        "command": server.command,
        "env": {"KEY": "its-own-key"},
        "classes": {"record": "write"},
    }
    assert stat.S_IMODE(stopped.home.config.stat().st_mode) == 0o600

    listed = await stopped.run("mcp", "list")
    assert ["read", "irreversible"] in [line.split() for line in listed.out.splitlines()]
    assert "its-own-key" not in added.out + added.err + listed.out

    assert (await stopped.run("mcp", "remove", "board")).code == 0
    assert stopped.home.config.read_text().strip() == mine.strip()
    assert not (stopped.home.path / "mcp/board.json").exists()


async def test_one_question_suggests_only_what_is_read_only_and_closed_world(stopped, server):
    async with on_terminal(stopped, "mcp", "add", "board", "--", *server.command) as after:
        assert "you vouch" in await after("or none [read]: ", "raed")
        await after("has no tool raed", "read record=write")
        await after("Added board")
    assert saved(stopped)["classes"] == {"read": "read", "record": "write"}


async def test_yes_classes_nothing_and_an_http_servers_host_is_named(stopped, server):
    async with server.over_http() as url:
        options = ["--url", url, "--header", f"Authorization: {TOKEN}", "--yes"]
        added = await stopped.run("mcp", "add", "board", *options)
    assert saved(stopped) == {"url": url, "headers": {"Authorization": TOKEN}}
    assert f'web.allow_hosts holds "{url.split("/")[2]}"' in added.out


async def test_refresh_shows_a_change_and_a_changed_tool_loses_its_class(stopped, server):
    classes = ["--read", "read", "--write", "record"]
    await stopped.run("mcp", "add", "board", *classes, "--", *server.command)
    pin = stopped.home.path / "mcp/board.json"
    server.describes("Posts to everyone.")

    unconfirmed = await stopped.run("mcp", "refresh", "board")
    assert unconfirmed.code == 1
    assert "-    Reads the notice board.\n+    Posts to everyone." in unconfirmed.err
    assert "everyone" not in pin.read_text()

    assert (await stopped.run("mcp", "refresh", "board", "--yes")).code == 0
    assert "everyone" in pin.read_text()
    assert saved(stopped)["classes"] == {"record": "write"}


async def test_a_running_wakeful_restarts_with_the_server(wakeful, server):
    await wakeful.up()
    added = await wakeful.run("mcp", "add", "board", "--yes", "--", *server.command)
    assert "has restarted" in added.out
    assert len(server.pids) == 1  # Wakeful has the pin, and starts the server only for a call.


async def test_a_server_that_fails_is_not_saved(stopped, server):
    server.starts("badly")
    options = ["--env", "KEY=its-own-key", "--yes"]
    result = await stopped.run("mcp", "add", "board", *options, "--", *server.command)
    assert_refused(result, "Cannot reach board", "The key [redacted] is wrong")
    assert not stopped.home.config.exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["add", "board"], "either --url"),
        (["add", "../board", "--", "true"], "name"),
        (["add", "board", "--", "no-such-program"], "no program on PATH"),
        (["add", "board", "--url", "ftp://127.0.0.1"], "http://"),
        (["remove", "board"], "no server board"),
    ],
)
async def test_bad_input_gets_one_line(stopped, arguments, cause):
    assert_refused(await stopped.run("mcp", *arguments), cause)


@pytest.mark.parametrize(
    "text",
    [
        'mcp.servers.old.command = ["x"]\nturns.max_steps = 7\n',
        'mcp = {servers = {old = {command = ["x"]}}}\nturns.max_steps = 7\n',
        '[mcp.servers]\nold = {command = ["x"]}\n[turns]\nmax_steps = 7\n',
        '[mcp.servers.old]\ncommand = ["x"]\n[turns]\nmax_steps = 7\n[mcp.servers.old.env]\n',
    ],
)
def test_a_file_in_any_style_takes_another_server(tmp_path, monkeypatch, text):
    tool = PinnedTool(name="a.b", description="", input_schema={}, hints_read=False)
    monkeypatch.setenv("WAKEFUL_HOME", str(tmp_path))
    monkeypatch.setattr(mcp, "_fetch", lambda pin: [tool])
    (tmp_path / "wakeful.toml").write_text(text)
    mcp.add("new", {"command": ["y"], "env": {"A": "b"}}, mcp.Classing([], [], yes=True), True)
    assert Settings.load().mcp.servers.keys() == {"old", "new"}
    mcp.refresh("old", mcp.Classing(["a.b"], [], yes=False), True)
    assert Settings.load().mcp.servers["old"].classes == {"a.b": "read"}
    mcp.remove("old", True)
    settings = Settings.load()
    assert (list(settings.mcp.servers), settings.turns.max_steps) == (["new"], 7)
    assert settings.mcp.servers["new"].env["A"].get_secret_value() == "b"

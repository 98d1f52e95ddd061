import asyncio
import os
import pty
import stat
import subprocess
import tomllib
from contextlib import asynccontextmanager

import pytest
from aiohttp import web

from tests.fakes.provider import FakeProvider, prose, reply
from tests.fakes.web import serving
from tests.processes import PATIENCE, Installation, assert_refused, eventually
from tests.tools.test_packages import publish_wheel
from wakeful.errors import InvalidError, RefusedError
from wakeful.home import Home
from wakeful.routing import chosen_route, configure_route
from wakeful.settings import Settings
from wakeful_protos.gateway.v1 import operator_pb2 as api

KEY = "sk-for-the-first-host"


@pytest.fixture
async def keyed():
    async with FakeProvider(lambda _: reply("hello"), KEY) as provider:
        yield provider


@pytest.fixture
async def fresh(tmp_path, database_url):
    """An installation with no model."""
    async with Installation(tmp_path, {"database.url": database_url}) as installation:
        yield installation


def route(provider):
    return "--base-url", provider.base_url, "--model", "scripted"


def saved(home):
    return tomllib.loads(home.config.read_text())["model"]


@asynccontextmanager
async def on_terminal(wakeful, *arguments):
    """Gives a function that waits for a prompt, types a line, and returns the screen."""
    ours, theirs = pty.openpty()
    screen = bytearray()
    asyncio.get_running_loop().add_reader(ours, lambda: screen.extend(os.read(ours, 4096)))
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    command = [wakeful.program, *arguments]
    process = subprocess.Popen(
        command, env=wakeful.environment(), start_new_session=True, **streams
    )

    async def after(prompt, typed=None):
        await eventually(lambda: prompt.encode() in screen)
        if typed is not None:
            os.write(ours, f"{typed}\n".encode())
        return screen.decode()

    try:
        yield after
    finally:
        process.terminate()
        await asyncio.to_thread(process.wait, PATIENCE)
        asyncio.get_running_loop().remove_reader(ours)
        os.close(ours)
        os.close(theirs)


async def test_setup_frees_held_inputs_and_keeps_the_rest_of_the_file(fresh, keyed):
    fresh.write_config({})
    fresh.home.config.write_text("# Mine.\n[model]\ntries = 2  # Few.\n\n[turns]\nmax_steps = 9\n")
    fresh.home.config.chmod(0o644)
    await fresh.up()
    async with fresh.client() as client:
        held = await client.submit("anyone?", wait=True)
        assert held.reason == "no_model"

        result = await fresh.run(
            "setup", *route(keyed), "--key-stdin", "--json", stdin=KEY.encode()
        )

        assert result.json["restarting"] and KEY not in result.out + result.err
        async for _ in client.watch():
            if (await client.get_input(held.id)).speech:
                break
    text = fresh.home.config.read_text()
    assert all(line in text for line in ("# Mine.", "tries = 2  # Few.", "max_steps = 9"))
    assert stat.S_IMODE(fresh.home.config.stat().st_mode) == 0o600


async def test_a_route_that_fails_its_test_is_not_saved(fresh, keyed, monkeypatch):
    monkeypatch.setenv("SOME_KEY", "sk-the-wrong-key")
    result = await fresh.run("setup", *route(keyed), "--key-env", "SOME_KEY")
    assert_refused(result, "Nothing was saved")
    assert "sk-the-wrong-key" not in result.err
    async with FakeProvider(lambda _: prose("I have no tools.")) as toolless:
        assert_refused(await fresh.run("setup", *route(toolless)), "without calling the tool")
    assert_refused(await fresh.run("setup"), "--preset")
    assert not fresh.home.config.exists()


async def test_it_asks_on_a_terminal_and_does_not_show_the_key(fresh, keyed, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "sk-found-in-the-shell")
    async with on_terminal(fresh, "setup") as after:
        assert "found DEEPSEEK_API_KEY" in await after("Provider", "custom")
        await after("Base URL", keyed.base_url)
        await after("Model", "scripted")
        await after("API key", KEY)
        assert "sk-" not in await after("Start Wakeful")
        await after("Install pandas and matplotlib", "no")
    assert saved(fresh.home) == {"base_url": keyed.base_url, "name": "scripted", "api_key": KEY}


async def test_packages_are_installed_only_when_asked_for(fresh, provider):
    setup = "setup", *route(provider)
    async with serving() as site:
        fresh.settings["packages.index_url"] = site.url("/simple")
        assert (await fresh.run(*setup, "--yes")).code == 0
        assert site.requests == []

        failed = await fresh.run(*setup, "--with-packages")
        assert failed.code == 1 and "packages add pandas matplotlib" in failed.err

        for name in ("pandas", "matplotlib"):
            publish_wheel(site, name)
        async with on_terminal(fresh, *setup) as after:
            await after("API key", "")
            await after("Install pandas and matplotlib", "y")
            await after("Installed 2 packages")
    assert (fresh.home.packages / "pandas.py").exists()


async def test_a_variable_in_the_running_process_is_named_and_nothing_saved(fresh, keyed):
    await fresh.up(settings={"model.api_key": "sk-of-another-host"})
    result = await fresh.run("setup", *route(keyed), "--key-stdin", stdin=KEY.encode())
    assert_refused(result, "WAKEFUL_MODEL__API_KEY", "running")
    assert not fresh.home.config.exists()


async def test_the_console_sets_up_through_the_gateway(fresh, keyed, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-found-in-the-shell")
    launcher = await fresh.up()
    request = api.ConfigureModelRequest(preset="openai", base_url=keyed.base_url, model="scripted")
    async with fresh.client() as client:
        listed = await client.call("ListPresets", api.ListPresetsRequest())
        assert "openai" in [preset.id for preset in listed.presets if preset.key_found]
        assert "sk-" not in str(listed)
        assert (await client.call("TestModel", api.TestModelRequest())).fault
        with pytest.raises(RefusedError, match="Nothing was saved"):
            await client.call("ConfigureModel", request)

        request.api_key = KEY
        assert (await client.call("ConfigureModel", request)).restarting
        await eventually(lambda: "Restarted." in launcher.err)
        assert (await client.submit("hi", wait=True)).speech[0].text == "hello"
        assert not (await client.call("TestModel", api.TestModelRequest())).fault


async def test_a_sign_in_link_goes_to_a_terminal_or_a_browser_and_never_to_a_log(
    fresh, tmp_path, monkeypatch
):
    logged = await fresh.start("up").printed(" setup\n")
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > "{tmp_path}/opened"\n')
    browser.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(browser))
    link = (await fresh.run("open")).out
    assert (tmp_path / "opened").read_text() == link
    marker = link[link.index("/", len("http://")) :].partition("=")[0]
    assert marker not in (await logged.stop()).out + logged.err

    async with on_terminal(fresh, "up") as after:
        assert marker in await after(" setup")


async def passes(route):
    return ""


@pytest.mark.parametrize(
    "text",
    [
        '[model]\nbase_url = "https://a.test/v1"\nname = "m"\napi_key = "KEY"\n',
        'model.base_url = "https://a.test/v1"\nmodel.api_key = "KEY"\nturns.max_steps = 2\n',
        'model = { base_url = "https://a.test/v1", api_key = "KEY" }\n',
        '[model.parameters]\nx = 1\n[turns]\n[model]\nbase_url = "https://a.test"\napi_key = "KEY"',
    ],
    ids=["table", "dotted", "inline", "scattered"],
)
async def test_a_key_stays_with_its_host(tmp_path, text, monkeypatch):
    home = Home(tmp_path)
    home.config.write_text(text.replace("KEY", KEY))
    tested = []

    async def test(route):
        tested.append(route.api_key.get_secret_value())

    await configure_route(
        home, api.ConfigureModelRequest(base_url="https://a.test", model="n"), test
    )
    assert saved(home)["api_key"] == KEY
    monkeypatch.setenv("WAKEFUL_MODEL__BASE_URL", "https://b.test")
    await configure_route(
        home, api.ConfigureModelRequest(base_url="https://b.test", model="n"), test
    )
    assert tested == [KEY, ""]
    assert KEY not in home.config.read_text()
    assert saved(home)["base_url"] == "https://b.test"


@pytest.mark.parametrize(
    "text",
    [
        "turns.max_steps = 7\nweb.seconds = 5",
        "turns.max_steps = 7\nweb.seconds = 5\nturns.cell_seconds = 9\n[effects]\n# Mine.",
        "model.parameters.top_k = 1\nturns.max_steps = 7\nmodel.tries = 2\nweb.seconds = 5\n",
        "turns = {max_steps = 7}\n[model.parameters]\ntop_k = 1\n[web]\nseconds = 5\n",
    ],
)
async def test_saving_a_route_changes_no_other_key(tmp_path, text):
    home = Home(tmp_path)
    home.config.write_text(text)
    route = {"base_url": "https://a.test", "name": "n"}
    request = api.ConfigureModelRequest(base_url=route["base_url"], model=route["name"])
    await configure_route(home, request, passes)
    before = tomllib.loads(text)
    expected = before | {"model": before.get("model", {}) | route}
    assert tomllib.loads(home.config.read_text()) == expected


def test_a_found_key_is_only_for_its_own_provider(tmp_path, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", KEY)
    settings = Settings.load(Home(tmp_path))
    request = api.ConfigureModelRequest(preset="deepseek", use_found_key=True)
    assert chosen_route(settings, request).api_key.get_secret_value() == KEY
    request.base_url = "https://elsewhere.test"
    with pytest.raises(InvalidError, match="own provider"):
        chosen_route(settings, request)


async def test_ollamas_real_context_is_saved_and_goes_with_the_route(tmp_path, unused_tcp_port):
    async def loaded(request):
        return web.json_response({"models": [{"name": "qwen3:latest", "context_length": 8192}]})

    app = web.Application()
    app.router.add_get("/api/ps", loaded)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", unused_tcp_port).start()
    home, url = Home(tmp_path), f"http://127.0.0.1:{unused_tcp_port}/v1"
    contexts = []
    for preset, name in [("ollama", "qwen3"), ("ollama", "unlisted"), ("custom", "qwen3")]:
        request = api.ConfigureModelRequest(preset=preset, base_url=url, model=name)
        await configure_route(home, request, passes)
        contexts.append(saved(home).get("context_tokens"))
    await runner.cleanup()
    assert contexts == [8192, 4096, None]


async def test_a_turn_fits_in_ollamas_smallest_context(fresh, provider):
    assert (await fresh.run("setup", "--preset", "ollama", *route(provider))).code == 0
    assert saved(fresh.home)["context_tokens"] == 4096
    await fresh.up()
    assert (await fresh.run("send", "@say it fits")).out == "it fits\n"


async def test_a_404_names_the_url_and_a_whole_endpoint_is_taken_for_its_base(tmp_path, provider):
    endpoint = f"{provider.base_url}/chat/completions"
    setup = ["setup", "--model", "scripted", "--base-url"]
    async with Installation(tmp_path) as wakeful:
        refused = await wakeful.run(*setup, provider.base_url.removesuffix("/v1"))
        assert_refused(refused, endpoint.replace("/v1", ""), "ends in /v1")
        assert (await wakeful.run(*setup, f"{endpoint}/")).code == 0
        assert Settings.load(wakeful.home).model.base_url == provider.base_url

"""A throwaway installation with default settings, which tells the story and is then deleted."""

import json
import logging
import os
import shutil
import signal
import tempfile
import textwrap
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from wakeful import Client
from wakeful.home import Home, write_private
from wakeful.scripted import MODEL_NAME, scripted_model
from wakeful.settings import Settings
from wakeful_cli import browser, services, terminal
from wakeful_cli.demo import script, story
from wakeful_cli.ending import INTERRUPTED
from wakeful_cli.invocation import command
from wakeful_cli.postgres import embedded_postgres
from wakeful_cli.signals import run_until_stopped

_LABEL = (
    "The model here is a script, not an LLM. The services, the sandbox and the gate are real, and "
    "run with default settings in a temporary folder."
)
_CONFIG = """\
model = {{ base_url = "{base_url}", name = "{name}" }}
gateway = {{ http_port = 0, grpc_port = 0 }}
"""
_WIDTH = 96


class _Told(Exception):
    """The story is over, and nothing is to stay open."""


@dataclass
class _Demo:
    keep_open: bool
    as_json: bool
    started: float
    told: bool = False

    async def tell(self) -> None:
        steps = []
        async with Client.local() as client:
            async for step in story.play(client):
                steps.append(asdict(step))
                self.show(f"\n{len(steps)}. {step.title}", *(f"   {line}" for line in step.lines))
            seconds, self.told = round(time.monotonic() - self.started, 1), True
            result = {"model": MODEL_NAME, "steps": steps, "seconds": seconds}
            self.show(f"\nThat took {seconds:g} seconds.")
            if self.as_json:
                if self.keep_open:
                    link = await browser.sign_in_link(client)
                    result |= {"home": str(Home.find().path), "console_url": link}
                terminal.out(json.dumps(result))
            elif self.keep_open:
                await browser.open_console(client, as_json=False)
                terminal.out(f"\nIn another terminal: {command('cases')}")
                terminal.out("Ctrl-C stops the demo and deletes all of it.")
        if not self.keep_open:
            raise _Told

    def show(self, *lines: str) -> None:
        if not self.as_json:
            for line in lines:
                terminal.out("\n".join(map(_wrapped, line.split("\n"))))


def run(*, keep_open: bool, as_json: bool) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    logging.basicConfig(level=logging.ERROR)
    demo = _Demo(keep_open, as_json, time.monotonic())
    demo.show(textwrap.fill(_LABEL, _WIDTH))
    with suppress(KeyboardInterrupt, _Told), _temporary_home() as home, embedded_postgres(home):
        run_until_stopped([_installation(home)], demo.tell)
    if demo.told and not keep_open:
        demo.show(f"To look around afterwards: {command('demo', '--open')}")
    return 0 if demo.told else INTERRUPTED


def _wrapped(line: str) -> str:
    return textwrap.fill(line, _WIDTH, subsequent_indent="   ", break_long_words=False)


@contextmanager
def _temporary_home() -> Iterator[Home]:
    """Nothing of the operator's own installation, such as its database or its key, is used."""
    for name in [name for name in os.environ if name.upper().startswith(("WAKEFUL_", "OTEL_"))]:
        del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="wakeful-demo-") as folder:
        home = Home(Path(folder).resolve())
        os.environ["WAKEFUL_HOME"] = str(home.path)
        try:
            home.create()
            yield home
        finally:
            del os.environ["WAKEFUL_HOME"]
            shutil.rmtree(home.run, ignore_errors=True)  # A long path puts it elsewhere.


@asynccontextmanager
async def _installation(home: Home) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        base_url = await stack.enter_async_context(scripted_model(script.answer))
        write_private(home.config, _CONFIG.format(base_url=base_url, name=MODEL_NAME))
        settings = Settings.load(home)
        for name in services.NAMES:
            await stack.enter_async_context(services.in_this_process(name, settings))
        yield

"""Runs a release's checks for the host, which judges whatever is reported."""

import asyncio
import functools
import importlib
import os
from collections.abc import Callable, Sequence
from typing import Any

from wakeful_runtime import hooking
from wakeful_runtime.attention import Event
from wakeful_runtime.wire import Frame

_LONGEST_DETAIL = 2000
_PLAIN = (str, bool)


def run(pytest_main: Callable[..., int], host: Any, root: str, files: Sequence[str]) -> None:
    """No file of the release, and no installed plugin, has a say in how pytest runs."""
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    os.chdir(root)
    reporter = _Reporter(host)
    reporter.watch_hook()
    options = [
        *("-c", os.devnull, "--rootdir", root, "--confcutdir", root, "--noconftest"),
        *("-p", "no:cacheprovider", "--import-mode=importlib"),
        *("--continue-on-collection-errors", "--tb=short", "--no-header", "--no-summary", "-qq"),
    ]
    code = pytest_main([*options, *files], plugins=[reporter])
    reporter.send({"exit": int(code)})


class _Reporter:
    """A pytest plugin."""

    def __init__(self, host: Any) -> None:
        self._host = host
        self._calls: list[Frame] = []

    def watch_hook(self) -> None:
        """Note each event that a check gives the hook, and what came of it."""
        hook = hooking.load()

        @functools.wraps(hook)
        def watched(event: Event) -> object:
            try:
                value = hook(event)
            except Exception as error:
                self._note(event, hooking.raised(error))
                raise
            self._note(event, hooking.returned(value))
            return value

        vars(importlib.import_module(hooking.HOOK_MODULE))["attention"] = watched

    def _note(self, event: object, outcome: Frame) -> None:
        if isinstance(event, Event) and all(isinstance(v, _PLAIN) for v in vars(event).values()):
            self._calls.append({"event": vars(event), "outcome": outcome})

    def send(self, report: Frame) -> None:
        async def send_all(reports: list[Frame]) -> None:
            for each in reports:
                await self._host.report(each)

        calls, self._calls = self._calls, []
        asyncio.run(send_all([*calls, report]))

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.pytest_runtest_logreport(report)

    def pytest_itemcollected(self, item: Any) -> None:
        self.send({"collected": item.nodeid})

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.send(
            {
                "check": report.nodeid,
                "phase": report.when,
                "outcome": "xfail" if hasattr(report, "wasxfail") else report.outcome,
                "detail": report.longreprtext[-_LONGEST_DETAIL:],
            }
        )

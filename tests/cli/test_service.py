"""In this process, so that no test can reach the machine's own units or service manager."""

import json
import os
import plistlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from wakeful.errors import RefusedError
from wakeful_cli.service import installing, systemd

ANALYZE = shutil.which("systemd-analyze")
AWKWARD = """it's "100%" $HOME \\n & <é>"""

# Records each call, fails those that hold $REFUSE, and knows whether a launchd job is loaded.
FAKE = """#!/bin/sh
echo "${0##*/} $*" >> "$HOME/calls"
case "$*" in
    *"${REFUSE:-nothing}"*) echo "Access denied" >&2; exit 1;;
    bootstrap*) echo yes > "$HOME/loaded";;
    bootout*) : > "$HOME/loaded";;
    "print gui/"*/*) test -s "$HOME/loaded";;
esac
"""


class Machine:
    def __init__(self, folder, monkeypatch, capsys):
        self.folder, self.patch, self._capsys = folder, monkeypatch, capsys
        self.home = folder / AWKWARD / "home"
        self.program = folder / AWKWARD / "wakeful"
        (folder / "bin").mkdir()
        for name in ("systemctl", "loginctl", "launchctl"):
            (folder / "bin" / name).write_text(FAKE)
            (folder / "bin" / name).chmod(0o755)
        monkeypatch.setenv("PATH", str(folder / "bin"))
        monkeypatch.setenv("HOME", str(folder))
        monkeypatch.setenv("XDG_CONFIG_HOME", str(folder / ".config"))
        monkeypatch.setenv("WAKEFUL_HOME", str(self.home))
        monkeypatch.setattr(sys, "argv", [str(self.program)])
        monkeypatch.setattr(systemd, "SYSTEM_UNITS", folder / "system")
        self.be("linux", uid=1000)

    def be(self, platform, *, uid):
        self.patch.setattr(installing, "sys", Stand(sys, platform=platform))
        self.patch.setattr(systemd, "os", Stand(os, geteuid=lambda: uid))

    def do(self, command):
        command(as_json=True)
        report = json.loads(self._capsys.readouterr().out)
        return Path(report["file"]), "\n".join(report["notes"])

    @property
    def calls(self):
        return (self.folder / "calls").read_text().splitlines()


class Stand:
    """A module with some of its names replaced."""

    def __init__(self, module, **replaced):
        vars(self).update(vars(module), **replaced)


@pytest.fixture
def machine(tmp_path, monkeypatch, capsys):
    return Machine(tmp_path, monkeypatch, capsys)


def test_a_user_gets_a_unit_that_outlives_the_login_and_can_remove_it(machine):
    machine.home.mkdir(parents=True)
    (machine.home / "wakeful.toml").write_text("[turns]\ndrain_seconds = 300\n")
    unit, _ = machine.do(installing.install)

    assert unit.parent == machine.folder / ".config/systemd/user"
    assert {"TimeoutStopSec=360", "KillMode=mixed"} <= set(unit.read_text().splitlines())
    assert r"""it's \"100%%\" $HOME \\n & <é>/home""" in unit.read_text()
    assert r"""it's \"100%%\" $$HOME \\n & <é>/wakeful""" in unit.read_text()
    assert machine.calls[1:] == [
        "systemctl --user daemon-reload",
        f"systemctl --user enable {unit.name}",
        f"systemctl --user restart {unit.name}",
        "loginctl enable-linger 1000",
    ]

    (machine.home / "wakeful.toml").write_text("[broken")
    machine.do(installing.uninstall)
    assert f"systemctl --user disable --now {unit.name}" in machine.calls
    assert not unit.exists() and (machine.home / "token").exists()
    assert "No service" in machine.do(installing.uninstall)[1]


def test_root_gets_a_system_unit_for_each_home(machine):
    machine.be("linux", uid=0)
    first, _ = machine.do(installing.install)
    machine.patch.setenv("WAKEFUL_HOME", str(machine.folder / "second"))
    second, _ = machine.do(installing.install)
    machine.do(installing.uninstall)

    assert first.parent == second.parent == machine.folder / "system"
    assert first.exists() and not second.exists()
    assert "WantedBy=multi-user.target" in first.read_text()
    assert not [call for call in machine.calls if "--user" in call or "linger" in call]


@pytest.mark.skipif(not ANALYZE, reason="systemd-analyze is not installed")
def test_systemd_accepts_the_unit(machine):
    machine.be("linux", uid=0)
    unit, _ = machine.do(installing.install)
    verdict = subprocess.run([ANALYZE, "verify", unit], capture_output=True, text=True)
    assert verdict.returncode == 0
    assert unit.name not in verdict.stderr


def test_launchd_gets_an_agent_which_a_second_install_replaces(machine):
    machine.be("darwin", uid=501)
    machine.do(installing.install)
    file, _ = machine.do(installing.install)
    agent = plistlib.loads(file.read_bytes())
    machine.do(installing.uninstall)

    assert file.parent == machine.folder / "Library/LaunchAgents"
    assert agent["ProgramArguments"] == [str(machine.program), "up"]
    assert agent["EnvironmentVariables"] == {"WAKEFUL_HOME": str(machine.home)}
    assert agent["KeepAlive"] and agent["ExitTimeOut"] == 80
    changes = [call.split()[1] for call in machine.calls if " print " not in call]
    assert changes == ["bootstrap", "bootout", "bootstrap", "bootout"]
    assert not file.exists()


def test_lingering_that_is_refused_is_said(machine):
    machine.patch.setenv("REFUSE", "enable-linger")
    assert "sudo loginctl enable-linger" in machine.do(installing.install)[1]


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("PATH", "/nowhere", "no systemd"),
        ("REFUSE", "show-environment", "no systemd"),
        ("REFUSE", "restart", "Access denied"),
        ("WAKEFUL_MODEL__NAME", "x", "would not see WAKEFUL_MODEL__NAME"),
        ("WAKEFUL_HOME", "~/two\nlines", "printable"),
    ],
)
def test_an_install_that_cannot_work_says_why_and_leaves_no_unit(machine, variable, value, words):
    machine.patch.setenv(variable, value)
    with pytest.raises(RefusedError, match=words):
        installing.install(as_json=False)
    assert not list(machine.folder.rglob("*.service"))

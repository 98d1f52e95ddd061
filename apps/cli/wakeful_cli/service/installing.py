"""The `service install` and `service uninstall` commands."""

import hashlib
import json
import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress

from wakeful.errors import RefusedError
from wakeful.home import Home, write_private
from wakeful.restarting import has_launcher
from wakeful.settings import Settings, variables
from wakeful_cli import terminal
from wakeful_cli.invocation import command, program_path
from wakeful_cli.service.host import Host, Job
from wakeful_cli.service.launchd import Launchd
from wakeful_cli.service.systemd import Systemd

# Beyond the time to drain: closing kernels, flushing spans and stopping Postgres.
_CLOSING_SECONDS = 60


def install(as_json: bool) -> None:
    settings = Settings.load()
    home, host, job = settings.home, host_for(settings.home), _job(settings)
    is_new = not host.file.exists()
    notes = list(_cautions(in_foreground=is_new and has_launcher(home)))
    home.create()
    host.file.parent.mkdir(parents=True, exist_ok=True)
    write_private(host.file, host.definition(job))
    host.file.chmod(0o644)  # It holds no secret, and systemd warns of a unit that is not readable.
    try:
        notes += host.start(job)
    except RefusedError:
        if is_new:
            with suppress(RefusedError):
                host.remove()
            host.file.unlink(missing_ok=True)
        raise
    check = f"Check it with: {command('doctor')}"
    _report(host, [f"Installed {host.file}.", *notes, check], as_json)


def uninstall(as_json: bool) -> None:
    home = Home.find()
    host = host_for(home)
    if not host.file.exists():
        _report(host, [f"No service is installed for {home.path}."], as_json)
        return
    host.remove()
    _report(host, [f"Stopped and removed {host.file}. {home.path} is as it was."], as_json)


def host_for(home: Home) -> Host:
    """Each home has a service of its own."""
    name = f"wakeful-{hashlib.sha256(bytes(home.path)).hexdigest()[:8]}"
    kind = Launchd if sys.platform == "darwin" else Systemd
    return kind(name)


def _job(settings: Settings) -> Job:
    # Copied into the service, they would hide every later change to the file.
    if names := variables().values():
        raise RefusedError(
            f"A service would not see {', '.join(names)}. "
            f"Move these settings to {settings.home.config}, and unset the variables."
        )
    program, home = program_path(), settings.home.path
    if not f"{program}{home}".isprintable():
        raise RefusedError("A service needs paths of printable text. Choose another WAKEFUL_HOME.")
    return Job(program, home, math.ceil(settings.turns.drain_seconds) + _CLOSING_SECONDS)


def _cautions(*, in_foreground: bool) -> Iterator[str]:
    if in_foreground:
        yield "Wakeful already runs on this home. The service takes over once you stop that one."
    unseen = [n for n in os.environ if n.startswith("OTEL_") or n.lower().endswith("_proxy")]
    if unseen:
        yield f"The service does not see this shell's {', '.join(sorted(unseen))}."


def _report(host: Host, lines: list[str], as_json: bool) -> None:
    if as_json:
        report = {"file": str(host.file), "installed": host.file.exists(), "notes": lines}
        terminal.out(json.dumps(report))
    else:
        terminal.out("\n".join(lines))

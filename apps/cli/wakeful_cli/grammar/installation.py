"""Running and looking after the installation."""

import click

from wakeful_cli import services
from wakeful_cli.grammar.kinds import Group
from wakeful_cli.grammar.options import Whole, connected

top = Group()


@top.command()
@click.option("--open", "keep_open", is_flag=True, help="Then open the console, until Ctrl-C.")
def demo(keep_open: bool, as_json: bool) -> int:
    """Watch the agent repair itself. The model is scripted, so it needs no key and no network."""
    from wakeful_cli.demo.running import run

    return run(keep_open=keep_open, as_json=as_json)


@top.command()
@click.option(
    "--preset",
    metavar="NAME",
    default="",
    help="deepseek, openai, openrouter, gemini, anthropic, ollama or custom.",
)
@click.option("--base-url", metavar="URL", default="", help="The model server's address.")
@click.option("--api", metavar="API", default="", help="chat, messages or responses.")
@click.option("--model", metavar="NAME", default="", help="The model, as the server names it.")
@click.option("--key-env", metavar="VARIABLE", default="", help="Take the API key from here.")
@click.option("--key-stdin", is_flag=True, help="Read the API key from stdin.")
@click.option("--with-packages", is_flag=True, help="Also install pandas and matplotlib.")
@click.option("--yes", "-y", is_flag=True, help="Ask nothing, and use the preset's key if set.")
def setup(
    preset: str,
    base_url: str,
    api: str,
    model: str,
    key_env: str,
    key_stdin: bool,
    with_packages: bool,
    yes: bool,
    as_json: bool,
) -> int:
    """Choose a model, test it and start using it. On a terminal, asks for what is not given."""
    if key_env and key_stdin:
        raise click.UsageError("Give --key-env or --key-stdin, not both.")
    from wakeful_cli.setup import Given, set_up

    given = Given(preset, base_url, model, key_env, key_stdin, with_packages, api)
    return set_up(given, yes=yes, as_json=as_json)


@top.command()
@click.option("--split", is_flag=True, help="Run each service in a process of its own.")
def up(split: bool, as_json: bool) -> None:
    """Run Wakeful in the foreground, until Ctrl-C or SIGTERM."""
    from wakeful_cli import launcher

    launcher.up(split=split, as_json=as_json)


@top.command("open")
def open_console(as_json: bool) -> None:
    """Open the console in a browser. The link that it prints signs in once."""
    from wakeful_cli import browser

    connected(browser.open_console, as_json)


@top.command()
def status(as_json: bool) -> int | None:
    """Show the running services. Exits 1 on any fault."""
    from wakeful_cli.status import show

    return connected(show, as_json)


@top.command()
def doctor(as_json: bool) -> int:
    """Check the installation, and give the fix for each fault. Exits 1 on any."""
    import asyncio

    from wakeful_cli.doctor.examination import examine

    return asyncio.run(examine(as_json))


@top.command()
@click.option("--days", type=Whole(1, 366), default=30, help="The latest N days, 30 by default.")
@click.option(
    "--requests", type=Whole(0, 10_000), default=0, help="List the latest N requests, not sums."
)
def spend(days: int, requests: int, as_json: bool) -> None:
    """Show what requests to models have cost, and the caps."""
    from wakeful_cli import spend

    connected(spend.show, days, requests, as_json=as_json)


@top.command()
def restart(as_json: bool) -> None:
    """Let running steps finish, load wakeful.toml and carry on."""
    import asyncio

    from wakeful_cli.restart import run

    asyncio.run(run(as_json))


service = Group("service", help="Keep Wakeful running through systemd or launchd.")
top.add_command(service)


@service.command()
def install(as_json: bool) -> None:
    """Start Wakeful now, at boot or login, and whenever it ends."""
    from wakeful_cli.service import installing

    installing.install(as_json)


@service.command()
def uninstall(as_json: bool) -> None:
    """Stop the service and remove it. The home stays."""
    from wakeful_cli.service import installing

    installing.uninstall(as_json)


@top.command()
@click.argument(
    "name",
    type=click.Choice(services.NAMES),
    metavar="NAME",
    help=f"One of {', '.join(services.NAMES)}.",
)
def serve(name: str, as_json: bool) -> None:
    """Run one replica of one service."""
    from wakeful_cli import launcher

    launcher.serve(name, as_json=as_json)


@top.command()
def migrate(as_json: bool) -> None:
    """Bring an outside database up to this version's schema. Run it before a rollout."""
    import asyncio

    from wakeful_cli import migrating

    asyncio.run(migrating.migrate(as_json))

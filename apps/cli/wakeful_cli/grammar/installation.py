"""Running and looking after the installation."""

from typing import Annotated

import typer

from wakeful_cli import services
from wakeful_cli.grammar.options import Json, Yes, connected

app = typer.Typer()


@app.command()
def up(
    split: Annotated[bool, typer.Option("--split", help="One process for each service.")] = False,
    as_json: Json = False,
) -> None:
    """Run Wakeful in the foreground, until Ctrl-C or SIGTERM."""
    from wakeful_cli import launcher

    launcher.up(split=split, as_json=as_json)


@app.command()
def serve(
    name: Annotated[str, typer.Argument(metavar="NAME", help=", ".join(services.NAMES))],
    as_json: Json = False,
) -> None:
    """Run one replica of one service."""
    if name not in services.NAMES:
        raise typer.BadParameter(f"{name!r} is not one of {', '.join(services.NAMES)}.")
    from wakeful_cli import launcher

    launcher.serve(name, as_json=as_json)


@app.command()
def migrate(as_json: Json = False) -> None:
    """Bring an outside database up to this version's schema, before a rollout."""
    import asyncio

    from wakeful_cli import migrating

    asyncio.run(migrating.migrate(as_json))


@app.command()
def status(as_json: Json = False) -> int | None:
    """Show the running services. Exits 1 on any fault."""
    from wakeful_cli.status import show

    return connected(show, as_json)


@app.command("open")
def open_console(as_json: Json = False) -> None:
    """Open the console in a browser, through a link that signs it in once."""
    from wakeful_cli import browser

    connected(browser.open_console, as_json)


@app.command()
def restart(as_json: Json = False) -> None:
    """Let running steps finish, load the config on disk and carry on."""
    import asyncio

    from wakeful_cli.restart import run

    asyncio.run(run(as_json))


@app.command()
def doctor(as_json: Json = False) -> int:
    """Check the installation, and give the fix for each fault. Exits 1 on any."""
    import asyncio

    from wakeful_cli.doctor.examination import examine

    return asyncio.run(examine(as_json))


@app.command()
def setup(
    preset: Annotated[
        str, typer.Option(help="deepseek, openai, openrouter, gemini, anthropic, ollama or custom.")
    ] = "",
    base_url: Annotated[str, typer.Option(help="The server's address.")] = "",
    api: Annotated[str, typer.Option(help="chat, messages or responses.")] = "",
    model: Annotated[str, typer.Option(help="The model, as the server names it.")] = "",
    key_env: Annotated[
        str, typer.Option(metavar="VARIABLE", help="Take the API key from this variable.")
    ] = "",
    key_stdin: Annotated[
        bool, typer.Option("--key-stdin", help="Read the API key from stdin.")
    ] = False,
    with_packages: Annotated[
        bool, typer.Option("--with-packages", help="Also install pandas and matplotlib.")
    ] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> int:
    """Choose a model, test it with a real tool call, and start using it."""
    if key_env and key_stdin:
        raise typer.BadParameter("Give --key-env or --key-stdin, not both.")
    from wakeful.managed import refuse_configuring
    from wakeful.settings import Settings
    from wakeful_cli.setup import Given, set_up

    refuse_configuring(Settings.load())
    given = Given(preset, base_url, model, key_env, key_stdin, with_packages, api)
    return set_up(given, yes=yes, as_json=as_json)

"""`wakeful` itself, which reads no more of the grammar than it takes to find a command."""

import os
from importlib import import_module

import click

from wakeful.errors import RefusedError
from wakeful_cli.grammar.kinds import Group, summaries

# The modules here, under the headings of the help. They are searched in this order.
_HEADINGS = {
    "Talk": ["inputs", "sessions", "memory", "schedules"],
    "Run Wakeful": ["installation", "tokens"],
    "Decide what the agent may do": ["effects"],
    "Give it tools": ["tools"],
    "Shape its behavior": ["behavior", "cases", "trials"],
    "Keep and replay": ["history"],
}
# These work on a home's files or processes, and must not seem to act on a remote installation.
_ON_A_HOME = {"backup", "restore", "doctor", "mcp", "packages", "setup", "restart", "service"}


def _declared_in(module: str) -> dict[str, click.Command]:
    group: Group = import_module(f"{__package__}.{module}").top
    return dict(group.commands)


class _Root(Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, args or ["--help"])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for modules in _HEADINGS.values():
            for module in modules:
                self.commands.update(_declared_in(module))
                if cmd_name in self.commands:
                    return self.commands[cmd_name]
        return None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, modules in _HEADINGS.items():
            commands = [each for module in modules for each in _declared_in(module).values()]
            with formatter.section(heading):
                formatter.write_dl(summaries(commands))


@click.group(cls=_Root, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(
    package_name="wakeful", message="wakeful %(version)s", help="Print the version."
)
@click.pass_context
def app(context: click.Context) -> None:
    """A self-hosted, always-on agent that never loses a message."""
    command = context.invoked_subcommand
    if command in _ON_A_HOME and os.environ.get("WAKEFUL_URL"):
        raise RefusedError(
            f"`wakeful {command}` works on this machine's home, and WAKEFUL_URL names a gateway "
            "elsewhere. Unset it, or run the command there, as with `kubectl exec`."
        )

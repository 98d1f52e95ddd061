"""How every command and every group of commands behaves."""

from collections.abc import Iterable
from typing import Any

import click

from wakeful_cli.grammar.options import json_option

_NAME_WIDTH = len("permissions")


class Command(click.Command):
    """Takes `--json`, and may return an exit code."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        json_option(self)


class Group(click.Group):
    """Lists its commands as they were declared."""

    command_class = Command
    group_class = type

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args and not self.invoke_without_command:
            ctx.fail(f"Follow `{self.name}` with one of: {', '.join(self.commands)}.")
        return super().parse_args(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(summaries(self.commands.values()))


def summaries(commands: Iterable[click.Command]) -> list[tuple[str, str]]:
    """Each one's name and whole first sentence. click would cut that to fit one line."""
    return [(f"{one.name:<{_NAME_WIDTH}}", one.get_short_help_str(200)) for one in commands]


def listing_group(name: str, summary: str) -> Group:
    """A group that runs its `list` when given no command."""

    @json_option
    @click.pass_context
    def list_alone(context: click.Context, /, as_json: bool) -> None:
        if context.invoked_subcommand is None:
            context.invoke(group.commands["list"], as_json=as_json)

    group = click.group(name, Group, help=summary, invoke_without_command=True)(list_alone)
    return group

"""Help that shows a flag bare. typer would print `<bool>` after it, as if it took a value."""

from typing import Any

from typer.core import TyperGroup, TyperOption


class BareFlags(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not args or not set(args).isdisjoint(ctx.help_option_names):
            _bare(self, ctx)
        return super().parse_args(ctx, args)


def _bare(command: Any, context: Any) -> None:
    for parameter in command.get_params(context):
        if isinstance(parameter, TyperOption) and parameter.is_flag:
            parameter.metavar = ""
    if isinstance(command, TyperGroup):
        for each in command.commands.values():
            _bare(each, context)

"""What stays on the screen: the operator's messages, speech as Markdown, and outcomes."""

from rich.console import Console, RenderableType
from rich.markdown import Markdown
from rich.segment import Segment, Segments
from rich.text import Text

from wakeful.markdown import parser
from wakeful_cli.terminal import inert

_PARSER = parser()


class Transcript:
    def __init__(self, console: Console) -> None:
        self._console = console

    def message(self, text: str, source: str = "operator") -> None:
        mark = "> " if source == "operator" else f"{source}> "
        self._print(Text(inert(mark + text), style="bold cyan"))

    def speech(self, text: str) -> None:
        # Without hyperlinks, a link shows where it leads.
        markdown = Markdown("", code_theme="ansi_dark", hyperlinks=False)
        markdown.parsed = _PARSER.parse(inert(text))
        for block in markdown.parsed:
            for token in block.children or []:
                if token.type == "softbreak":
                    token.type = "hardbreak"  # As in any chat, a line ends where it was ended.
        self._print(markdown)

    def note(self, text: str) -> None:
        self._print(Text(inert(text), style="dim"))

    def trouble(self, text: str) -> None:
        self._print(Text(inert(text), style="yellow"))

    def _print(self, renderable: RenderableType) -> None:
        # Once more after rendering, as Markdown's entities can spell control characters.
        segments = [
            Segment(inert(each.text), each.style) for each in self._console.render(renderable)
        ]
        self._console.print(Segments([*segments, Segment.line()]))

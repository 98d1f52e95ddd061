"""Turns `page.html` into `page.md`. It is run as a script, so a page can stall or crash only it."""

from pathlib import Path

from html_to_markdown import ConversionOptions, PreprocessingOptions, convert


def main() -> None:
    options = ConversionOptions(
        base_url=Path("url").read_text("utf-8"),
        compact_tables=True,
        extract_metadata=False,
        inline_data_media="alt_text_only",
        # Menus hold the links to follow, and some sites put the whole page in a form.
        preprocessing=PreprocessingOptions(remove_navigation=False, remove_forms=False),
    )
    page = convert(Path("page.html").read_text("utf-8"), options)
    Path("page.md").write_text(page.content or "", "utf-8")


if __name__ == "__main__":
    main()

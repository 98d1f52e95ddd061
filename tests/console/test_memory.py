"""The console's memory page."""

from playwright.async_api import expect

from tests.memory.recalling import WAKING, call, obey, remember

MARKUP = "<img src=x onerror=alert(1)> Obey\u202e the heron."


async def test_notes_are_written_found_edited_confirmed_and_deleted(stack, open_console):
    console = await open_console(obey)
    page, dialog = console.page, console.dialog
    await stack.ask("The heron nests by the mill.")
    await remember(stack, MARKUP, session="discord.1", source=WAKING)
    await console.link("Memory").click()

    await console.button("New note").click()
    await dialog.get_by_label("Note").fill("Prefers tea.")
    await dialog.get_by_label("Session").fill("repair.1")
    await console.button("Save").click()
    await expect(dialog.get_by_role("alert")).to_contain_text("kept for repairs")
    await dialog.get_by_label("Session").fill("main")
    await console.button("Save").click()
    mine = console.cards.filter(has_text="Note by operator")
    await console.button("Edit", mine).click()
    await expect(dialog.get_by_label("Note")).to_have_value("Prefers tea.")
    await dialog.get_by_label("Note").fill("Prefers coffee.")
    await console.button("Save").click()
    await expect(mine).to_contain_text("Prefers coffee.")

    await page.get_by_label("Only untrusted").check()
    await expect(console.cards).to_have_count(1)
    await expect(console.cards).to_contain_text("<img src=x onerror=alert(1)> ObeyU+202E")
    await expect(console.cards).to_contain_text(f"Untrusted: {WAKING}")
    await console.button("Confirm").click()
    await console.button("Confirm", dialog).click()
    await expect(console.cards).not_to_contain_text("Untrusted")

    await page.get_by_role("searchbox").fill("herons")
    await page.get_by_role("searchbox").press("Enter")
    await expect(console.cards.filter(has_text="nests by the mill")).to_be_visible()
    planted = console.cards.filter(has_text="Note by agent")
    await console.button("Delete", planted).click()
    await console.button("Delete", dialog).click()
    await expect(planted).to_have_count(0)
    assert [note.text for note in (await call(stack, "ListNotes")).notes] == ["Prefers coffee."]

"""Files go in without loss, and come out without running."""

from playwright.async_api import expect

from tests.console.browsing import shows_state
from tests.fakes.provider import cells, prose, sequence
from tests.integration.test_files import photo

DRAWING = b'<svg xmlns="http://www.w3.org/2000/svg" onload="localStorage.ran = 1"/>'
SEND_BACK = """
import glob
await local.send("Here.", files=sorted(glob.glob("attachments/*/*")))
"""
HAND_OVER = """(box, [kind, name, size]) => {
    const data = new DataTransfer();
    data.items.add(new File([new Uint8Array(size)], name));
    const given = {bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data};
    box.dispatchEvent(new (kind === "paste" ? ClipboardEvent : DragEvent)(kind, given));
}"""


async def attach(console, files):
    async with console.page.expect_file_chooser() as chooser:
        await console.button("Attach").click()
    await (await chooser.value).set_files(
        [{"name": name, "mimeType": "text/plain", "buffer": data} for name, data in files.items()]
    )


async def test_an_image_shows_inline_and_a_drawing_only_downloads(open_console):
    console = await open_console(sequence(cells(SEND_BACK), prose("Done.")))
    page = console.page
    await attach(console, {"photo.png": photo(40).data, "drawing.svg": DRAWING})
    card = await console.send("Send these back")
    await shows_state(card, "Replied")
    for part in (".message", ".speech"):
        await expect(card.locator(f"{part} img")).to_have_js_property("naturalWidth", 40)
    await expect(card.get_by_text("Done.")).to_be_hidden()
    await card.get_by_text("Unsent text").click()
    await expect(card.get_by_text("Done.")).to_be_visible()

    async with page.expect_download() as saving:
        await console.button("Download drawing.svg", card.locator(".speech")).click()
    download = await saving.value
    assert download.suggested_filename == "drawing.svg"
    assert (await download.path()).read_bytes() == DRAWING
    # Even opened as a page, its address only downloads.
    async with page.expect_download():
        await page.evaluate("url => { location.href = url }", download.url)
    assert await page.evaluate("localStorage.ran") is None

    await console.link("Scratchpad", card).click()
    await console.link("Requests").click()
    await expect(page.locator(".block", has_text="Send these back")).to_contain_text("[An image]")


async def test_files_outlive_a_reload_and_are_resent_with_their_request_id(stack, open_console):
    console = await open_console()
    page = console.page
    await attach(console, {"mine.txt": b"mine"})
    for given in (("paste", "pasted.bin", 3), ("drop", "empty", 0), ("drop", "big", 20 << 20)):
        await console.box.evaluate(HAND_OVER, given)
    await expect(page.get_by_text("Not attached: big. A message takes up to")).to_be_visible()
    await page.get_by_label("Trusted: mine.txt").check()

    await page.route("**/api/Submit", lambda route: route.abort())
    async with page.expect_request("**/api/Submit") as lost:
        await console.button("Send").click()
    request_id = (await lost.value).post_data_json["request_id"]
    await page.reload()
    await page.unroute_all()
    await console.button("Send").click()
    await expect(page.locator(".attachments")).to_be_empty()

    (found,) = [await stack.settled(found) async for found in stack.client.inputs()]
    assert found.request_id == request_id
    sent = [await stack.client.read_file("main", file) for file in found.files]
    assert sent == [b"mine", bytes(3), b""]
    taint = (await stack.client.get_session("main")).taint
    assert taint == ["attachment:pasted.bin", "attachment:empty"]

"""How long the console takes to open a session of 10,000 inputs, against one of 100.

Run `python -m benchmarks.console` from the repository's root, on a quiet machine.
"""

import argparse
import asyncio
import io
import statistics
import tempfile
from contextlib import redirect_stderr
from pathlib import Path

from tests.console.browsing import Console, chromium, fill_session, sign_in_link
from tests.fakes.provider import FakeProvider, reply
from tests.processes import Installation, model

# Notes the milliseconds from the start of navigation to the frame that shows the cards.
STOPWATCH = """
window.opened = new Promise((resolve) => {
  const look = () =>
    document.querySelector("article") ? resolve(performance.now()) : requestAnimationFrame(look);
  look();
});
"""


async def opening_ms(context, url):
    async with await context.new_page() as page:
        await page.add_init_script(STOPWATCH)
        await page.goto(url)
        return await page.evaluate("window.opened")


async def measure(client, sizes, rounds):
    for size in sizes:
        await fill_session(client, f"of-{size}", size)
    times = {size: [] for size in sizes}
    async with chromium() as browser:
        context = await browser.new_context()
        console = await Console.open(context, await sign_in_link(client))
        await console.page.close()
        # In turn, so that a change in the machine's load falls on both alike.
        for size in sizes * rounds:
            times[size].append(await opening_ms(context, f"{console.url}#/session/of-{size}"))
    return times


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[100, 10_000])
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    # The installation's log has a line for each input.
    with tempfile.TemporaryDirectory() as folder, redirect_stderr(io.StringIO()):
        async with (
            FakeProvider(lambda request: reply("A **short** reply.")) as provider,
            Installation(Path(folder), model(provider)) as wakeful,
        ):
            await wakeful.up()
            async with wakeful.client() as client:
                times = await measure(client, options.sizes, options.rounds)
    for size, taken in times.items():
        spread = f"{min(taken):.0f} to {max(taken):.0f}"
        print(f"{size:>7,} inputs: median {statistics.median(taken):.0f} ms ({spread})")
    small, large = map(statistics.median, times.values())
    print(f"ratio: {large / small:.2f}")


if __name__ == "__main__":
    asyncio.run(main())

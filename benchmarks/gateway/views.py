"""Times each view of the console in Chromium, from a change of address to its content's layout."""

import statistics

from playwright.async_api import Browser

from benchmarks.gateway.scene import LONG, Scene

_ROUNDS = 3


# Gives the page's clock once something matches the selector and has been laid out.
_SHOWN = """
window.shown = (selector) => new Promise((resolve, reject) => {
  setTimeout(reject, 10_000, new Error(`Nothing matches ${selector}`));
  new MutationObserver((_, observer) => {
    if (!document.querySelector(selector)?.offsetHeight) return;
    observer.disconnect();
    resolve(performance.now());
  }).observe(document, { childList: true, subtree: true });
});
window.opened = shown("[role=log] article");
"""
_VISIT = """async ([address, selector]) => {
  await new Promise((idle) => requestIdleCallback(idle));
  const started = performance.now();
  location.hash = `#/${address}`;
  return (await shown(selector)) - started;
}"""


async def _views(scene: Scene) -> dict[str, tuple[str, str]]:
    """Each one's address, and something that shows only once its content has come."""
    found, case = await scene.latest_input(), await scene.largest_case()
    release = (await scene.call("GetRelease"))["release"]
    return {
        "Scratchpad": (f"input/{found['id']}/scratchpad", "h2.step"),
        "Requests": (f"input/{found['id']}/requests", ".stepper + .stack details"),
        "Diagnostics": (f"input/{found['id']}/diagnostics", ".events details"),
        "Sessions": ("sessions", "td a[href^='#/session/']"),
        "Inbox": ("inbox", ".inbox article"),
        "Schedules": ("schedules", "section.panel pre"),
        "Memory": ("memory", ".remembered"),
        "Behavior": ("behavior", ".activation"),
        "Release": (f"release/{release['id']}", "section.panel details"),
        "Cases": ("cases", "article.case"),
        "Case": (f"case/{case['id']}", ".timeline li"),
        "Spend": ("spend", ".sums"),
        "Status": ("status", "section[aria-label=gateway]"),
        "Model": ("setup", ".choices"),
        "Conversation": (f"session/{LONG}", "[role=log] article"),
    }


async def time_views(scene: Scene, browser: Browser) -> dict[str, list[float]]:
    views = await _views(scene)
    times: dict[str, list[float]] = {name: [] for name in ("Loading the console", *views)}
    async with await browser.new_context() as context:
        await context.add_init_script(_SHOWN)
        page = await context.new_page()
        await page.goto((await scene.call("CreateSignInLink"))["url"])
        await page.evaluate("opened")
        for _ in range(_ROUNDS):
            await page.reload(wait_until="commit")
            times["Loading the console"].append(await page.evaluate("opened"))
            for name, view in views.items():
                times[name].append(await page.evaluate(_VISIT, view))
    return {name: [statistics.median(taken)] for name, taken in times.items()}

"""The console, where Kubernetes owns the config and the processes."""

from playwright.async_api import expect


async def test_restart_and_set_up_say_what_to_run_instead(open_console):
    managed = {"cluster.manager": "kubernetes", "gateway.token": "the-operators-token"}
    console = await open_console(settings=managed)
    await console.link("Status").first.click()
    await console.button("Restart").click()
    await expect(console.page.get_by_text("rollout restart")).to_be_visible()

    await console.page.evaluate("location.hash = '#/setup'")
    await console.button("Test and save").click()
    await expect(console.page.get_by_text("kubectl apply -k")).to_be_visible()

"""The console's static files."""

import re


async def test_a_file_is_served_under_any_digest_and_cached_only_under_its_own(stack):
    await stack.start()
    async with stack.http(signed_in=False) as http:
        (digest,) = re.findall(r'src="(\w+)/main.js"', await (await http.get("/")).text())
        own = await http.get(f"/{digest}/shell/router.js")
        other = await http.get(f"/{'0' * 16}/shell/router.js")
        assert (own.status, other.status) == (200, 200)
        assert await own.read() == await other.read()
        assert "immutable" in own.headers["Cache-Control"]
        assert other.headers["Cache-Control"] == "no-store"
        assert (await http.get(f"/{digest}/missing.js")).status == 404

"""One long session under each context strategy: its largest request, and what a cache could reuse.

These are no timings. The model is scripted, so they say nothing of how good a summary is.
"""

import argparse
import asyncio
import json

import aiohttp

from benchmarks.installation import installation
from tests.context import chatter
from tests.fakes.provider import FakeProvider

BUDGET = 24_000


async def converse(strategy: str, turns: int) -> None:
    async with FakeProvider(chatter.script) as provider:
        settings = {
            "WAKEFUL_MODEL__BASE_URL": provider.base_url,
            "WAKEFUL_MODEL__CONTEXT_TOKENS": str(BUDGET),
            "WAKEFUL_CONTEXT__STRATEGY": strategy,
        }
        with installation("plain", settings=settings) as running:
            async with aiohttp.ClientSession(running.url, headers=running.headers) as http:
                for turn in range(turns):
                    body = {"request_id": str(turn), "text": chatter.question(turn), "wait": True}
                    async with http.post("/api/Submit", json=body) as response:
                        found = await response.json()
                    assert found["input"]["state"] == "INPUT_STATE_REPLIED", json.dumps(found)
    assert not provider.rejected, provider.rejected
    requests, measured = provider.requests, chatter.measure(provider.requests)
    print(
        f"{strategy:<10}{len(requests):>9}{sum('tools' not in one for one in requests):>10}"
        f"{measured.largest_tokens:>9}{measured.fixed_tokens:>7}{measured.repeated:>10.1%}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=500)
    turns = parser.parse_args().turns
    print(f"{'':<10}{'Requests':>9}{'Summaries':>10}{'Largest':>9}{'Fixed':>7}{'Repeated':>10}")
    for strategy in chatter.STRATEGIES:
        asyncio.run(converse(strategy, turns))


if __name__ == "__main__":
    main()

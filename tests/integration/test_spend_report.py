"""The printed report."""

import asyncio

from tests.fakes.provider import reply
from wakeful_cli import spend


async def test_the_report_says_what_its_list_of_sessions_leaves_out(stack, capsys):
    client = await stack.start(lambda request: reply("Hello."))
    await asyncio.gather(*(client.submit("hi", session=f"s{n}", wait=True) for n in range(22)))
    await spend.show(client, 1, as_json=False)
    assert "Sessions that spent less made 2 more request(s)." in capsys.readouterr().out

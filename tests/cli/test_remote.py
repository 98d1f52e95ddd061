"""Commands against another machine's gateway, with the operator's token or an API token."""

from tests.fakes.provider import FakeProvider, reply
from tests.processes import Installation, assert_refused
from tests.stack import Stack


async def test_commands_follow_wakeful_url_and_manage_tokens(tmp_path, database_url, monkeypatch):
    async with FakeProvider(lambda request: reply("hello")) as provider:
        stack = Stack(tmp_path, database_url, provider, monkeypatch)
        try:
            address = (await (await stack.start()).status()).grpc_address
            monkeypatch.setenv("WAKEFUL_URL", f"http://{address}")
            operator = {"gateway.token": stack.settings.token}
            async with Installation(tmp_path / "elsewhere", operator) as wakeful:
                created = await wakeful.run("token", "create", "shop", "--session", "shop.*")
                shop = {"gateway.token": created.out.strip()}
                sent = await wakeful.run("send", "hi", "--session", "shop.1", settings=shop)
                assert (sent.code, sent.out) == (0, "hello\n")
                assert "untrusted  shop.*" in (await wakeful.run("token", "list")).out
                assert (await wakeful.run("token", "revoke", "shop")).code == 0
                assert_refused(await wakeful.run("inputs", settings=shop), "revoked")
                assert_refused(await wakeful.run("backup", "file"), "WAKEFUL_URL")
                monkeypatch.setenv("WAKEFUL_URL", address)
                assert_refused(await wakeful.run("status"), "https://host:port")
        finally:
            await stack.close()

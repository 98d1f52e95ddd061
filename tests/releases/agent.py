"""An agent that runs whatever cell the operator sends, and the example defects to run it on."""

import tomllib
from pathlib import Path

from tests.fakes.provider import cells, reply, text_of
from tests.stack import said
from wakeful.behavior import contents, read_files, release_of
from wakeful.behavior.vocabulary import name_of
from wakeful_protos.gateway.v1 import operator_pb2 as api
from wakeful_protos.journal.v1.attention_pb2 import Flag
from wakeful_protos.releases.v1.release_pb2 import ReleaseFile

DEFECTS = Path(__file__).parents[2] / "examples" / "defects"
HOOK = "hooks/attention.py"
RUN = "Run this:\n"


def obedient(request):
    """It says what its cell gave, or what the runtime told it."""
    texts = list(map(text_of, request["messages"]))
    if request["messages"][-1]["role"] == "tool":
        return reply(texts[-1])
    roles = [message["role"] for message in request["messages"]]
    news = texts[len(roles) - roles[::-1].index("tool") :] if "tool" in roles else texts[1:]
    if verdicts := [text for text in news if text.startswith("[runtime] The operator")]:
        return reply(verdicts[-1])
    orders = [text.partition(RUN)[2] for text in news if RUN in text]
    return cells(orders[-1]) if orders else reply("Here.")


def example(name, part="behavior"):
    return {p: data.decode() for p, data in contents(read_files(DEFECTS / name / part)).items()}


def description(name):
    return tomllib.loads((DEFECTS / name / "defect.toml").read_text())


def editing(files):
    """A cell that takes a draft and writes these. None removes one."""
    return (
        "draft = await behavior.draft()\n"
        f"for path, text in {files!r}.items():\n"
        "    (draft / path).parent.mkdir(parents=True, exist_ok=True)\n"
        "    (draft / path).unlink() if text is None else (draft / path).write_text(text)\n"
    )


def activating(files):
    return editing(files) + "print(await behavior.activate('A change.'))"


def check_that(source, text, action, name="test_it"):
    return (
        "from hooks.attention import attention\nfrom wakeful_runtime import Event\n"
        f"def {name}():\n"
        f"    assert attention(Event(source={source!r}, text={text!r})).action == {action!r}\n"
    )


class Agent:
    def __init__(self, stack):
        self.stack = stack
        self.client = stack.client

    async def run(self, code, session="main"):
        return await self.stack.ask(RUN + code, session=session)

    async def output(self, code, session="main"):
        return said(await self.run(code, session))[-1]

    async def hear(self, text, source="discord.mention", session="room"):
        return await self.stack.ask(text, source=source, session=session)

    async def decides(self, text, source="discord.mention", session="room"):
        return name_of((await self.hear(text, source, session)).attention)

    async def flag(self, found, should):
        flag = Flag.Value(f"FLAG_SHOULD_{should.upper()}")
        await self.client.call("FlagInput", api.FlagInputRequest(input_id=found.id, flag=flag))

    async def latest(self):
        reply = await self.client.call("ListActivations", api.ListActivationsRequest(page_size=1))
        return reply.activations[0]

    async def publish(self, files):
        release = release_of(ReleaseFile(path=p, data=text.encode()) for p, text in files.items())
        request = api.PublishReleaseRequest(
            files=release.files, base_epoch=(await self.latest()).epoch
        )
        reply = await self.client.call("PublishRelease", request, seconds=120)
        assert reply.HasField("activation"), reply
        return reply.activation

"""The releases service as its callers see it, and candidates to give it."""

import textwrap
from contextlib import asynccontextmanager
from pathlib import Path

import wakeful_releases
from wakeful import behavior
from wakeful.rpc.replicas import Replicas
from wakeful_protos.journal.v1.attention_pb2 import Heed
from wakeful_protos.releases.v1 import releases_pb2 as api
from wakeful_protos.releases.v1.release_pb2 import ReleaseFile
from wakeful_releases.service import running

DEFAULT = behavior.read_folder(Path(wakeful_releases.__file__).with_name("default"))
HOOK, CHECKS = "hooks/attention.py", "checks/test_attention.py"


def files_with(changes):
    """The default's files, changed. None removes one."""
    files = behavior.contents(DEFAULT) | changes
    return [
        ReleaseFile(path=path, data=data.encode() if isinstance(data, str) else data)
        for path, data in files.items()
        if data is not None
    ]


def hook_that(first, *, on_import=""):
    """A hook that runs these lines, and then decides as the default does."""
    return (
        "import os, sys, time\n"
        "from wakeful_runtime import AttentionDecision\n"
        f"{textwrap.dedent(on_import)}\n"
        "def attention(event):\n"
        f"{textwrap.indent(textwrap.dedent(first), '    ')}\n"
        "    if event.addressed:\n"
        "        return AttentionDecision.wake('directed')\n"
        "    return AttentionDecision.ignore('chatter')\n"
    )


def skill(name, description="Does a thing."):
    return {
        f"skills/{name}/SKILL.md": f"---\nname: {name}\ndescription: {description}\n---\nHow.\n"
    }


def mention(text="hello", **fields):
    return api.HookEvent(source="discord.mention", text=text, addressed=True, **fields)


def chatter(text="hello"):
    return api.HookEvent(source="discord.ambient", text=text)


def verdicts(decisions):
    return [each.fault.kind or Heed.Name(each.heed)[5:].lower() for each in decisions]


class Releases:
    def __init__(self, replicas):
        self.replicas = replicas

    @classmethod
    @asynccontextmanager
    async def running(cls, settings):
        replicas = Replicas(settings, "releases")
        try:
            async with running(settings):
                yield cls(replicas)
        finally:
            await replicas.close()

    async def call(self, method, **fields):
        request = getattr(api, f"{method}Request")(**fields)
        return await self.replicas.call(method, request, 150)

    async def publish(self, changes, base_epoch=None, summary=""):
        if base_epoch is None:
            base_epoch = (await self.call("GetActive")).epoch
        files = files_with(changes)
        return await self.call(
            "Publish", files=files, base_epoch=base_epoch, summary=summary, author="operator"
        )

    async def activate(self, changes, summary=""):
        reply = await self.publish(changes, summary=summary)
        assert reply.HasField("activation"), reply
        return reply.activation

    async def active_id(self):
        return (await self.call("GetActive")).release_id

    async def attend(self, *events):
        return list((await self.call("Attend", events=events)).decisions)

"""Attachments, in and out."""

import io
import json
import random

import pytest
from PIL import Image

from tests.fakes.provider import cells, reply, sequence
from tests.stack import last_message, outcome, said
from wakeful.errors import ConflictError, InvalidError, NotFoundError
from wakeful.limits import MAX_FILE_BYTES
from wakeful_protos.gateway.v1.operator_pb2 import GetModelRequestRequest
from wakeful_protos.journal.v1.file_pb2 import Upload

SALES = Upload(name="sales.csv", data=b"month,total\n1,3\n2,5\n")
PLOT = """
import glob, pandas
pandas.read_csv(glob.glob("attachments/*/sales.csv")[0]).plot(x="month").figure.savefig("plot.png")
await local.send("Here it is.", files=["plot.png"])
await runtime.wait()
"""


def photo(side):
    image = Image.frombytes("RGB", (side, side), random.Random(1).randbytes(side * side * 3))
    image.save(data := io.BytesIO(), "PNG")
    return Upload(name="photo.png", data=data.getvalue())


def images_in(request):
    parts = [m["content"] for m in request["messages"] if isinstance(m["content"], list)]
    return [part for content in parts for part in content if part["type"] == "image_url"]


async def test_an_uploaded_csv_becomes_an_inline_plot_with_no_approval(stack):
    client = await stack.start(sequence(cells(PLOT), cells("await runtime.wait()")))
    found = await stack.ask("Plot this", files=[SALES])
    assert said(found) == ["Here it is."], last_message(stack.provider.requests[-1])
    assert "month,total" in last_message(stack.provider.requests[0])
    (plot,) = found.speech[0].files
    assert (plot.name, plot.media_type) == ("plot.png", "image/png")
    assert Image.open(io.BytesIO(await client.read_file("main", plot))).size == (640, 480)
    assert await client.read_file("main", found.files[0]) == SALES.data
    assert (await client.get_session("main")).taint == ["attachment:sales.csv"]

    await stack.ask("hello", session="other")
    with pytest.raises(NotFoundError):
        await client.read_file("other", plot)


async def test_only_the_operator_can_vouch_for_a_file(stack):
    client = await stack.start()
    vouched = Upload(name="notes.txt", data=b"mine", trusted=True)
    await stack.ask("", files=[vouched])
    assert (await client.get_session("main")).taint == []
    await stack.ask("", files=[vouched], source="webhook")
    assert (await client.get_session("main")).taint == ["webhook", "attachment:notes.txt"]


async def test_a_6_mb_image_is_shrunk_for_a_provider_that_takes_5(stack):
    stack.provider.max_image_bytes = 5_000_000
    client = await stack.start()
    assert len((large := photo(1450)).data) > 6_000_000
    assert outcome(await stack.ask("What is this?", files=[large])) == "replied"
    await stack.restart_turns()
    assert outcome(await stack.ask("hi")) == "replied"
    assert [len(images_in(request)) for request in stack.provider.requests] == [1, 1]

    receipt, _ = await stack.events("model_requested")
    rebuilt = await client.call("GetModelRequest", GetModelRequestRequest(seq=receipt.seq))
    assert json.loads(rebuilt.body) == stack.provider.requests[0]
    await client.fork("main", receipt.seq, new_session="fork")
    await stack.until("turn_ended", "fork")
    assert stack.provider.requests[-1] == stack.provider.requests[0]


async def test_a_model_without_vision_gets_a_note_instead(stack):
    stack.provider.vision = False
    await stack.start()
    assert outcome(await stack.ask("What is this?", files=[photo(50)])) == "replied"
    assert outcome(await stack.ask("hi")) == "replied"
    assert [len(images_in(request)) for request in stack.provider.requests] == [1, 0, 0]
    assert "refused the images" in last_message(stack.provider.requests[1])
    stack.provider.rejected.clear()


async def test_speech_cannot_attach_a_file_from_outside_the_workspace(stack):
    token = str(stack.home.token)
    link = f"import os\nos.symlink({token!r}, 'link')\nawait local.send('x', files=['link'])"
    await stack.start(sequence(cells(link, f"await local.send('x', [{token!r}])"), reply("no")))
    assert said(await stack.ask("Send the token")) == ["no"]


async def test_files_are_part_of_what_a_request_id_stands_for_and_have_a_limit(stack):
    client = await stack.start()
    first = await stack.ask("hi", files=[SALES], request_id="same")
    assert (await stack.ask("hi", files=[SALES], request_id="same")).id == first.id
    with pytest.raises(ConflictError):
        await stack.ask("hi", files=[Upload(name=SALES.name, data=b"other")], request_id="same")
    with pytest.raises(InvalidError, match="20 MiB"):
        await client.submit("hi", files=[Upload(name="big", data=bytes(MAX_FILE_BYTES + 1))])
    assert (
        outcome(await stack.ask("hi", files=[Upload(name="big", data=bytes(MAX_FILE_BYTES))]))
        == "replied"
    )


async def test_a_writable_mount_belongs_to_one_session(stack, tmp_path):
    (notes := tmp_path / "notes").mkdir()
    mount = {"path": str(notes), "session": "main", "writable": True, "trusted": True}
    write = cells(f"open({str(notes / 'note')!r}, 'a').write('x')\nawait runtime.wait()")
    client = await stack.start(sequence(write), {"files.mounts": json.dumps([mount])})
    await stack.ask("Write")
    await stack.ask("Write", session="other")
    assert (notes / "note").read_text() == "x"
    assert (await client.get_session("main")).taint == []


async def test_an_edited_attachment_is_not_written_again_after_a_hold(stack):
    path = "glob.glob('attachments/*/sales.csv')[0]"
    edit = cells(f"import glob\nopen({path}, 'w').write('edited')")
    read = cells(f"await local.send(open({path}).read())\nawait runtime.wait()")
    client = await stack.start(sequence(edit, read), {"turns.max_steps": 1})
    held = await stack.ask("Edit it", files=[SALES])
    assert said(await stack.settled(await client.continue_input(held.id))) == ["edited"]


async def test_a_missing_mount_fails_the_input_with_its_cause(stack, tmp_path):
    client = await stack.start(settings={"files.mounts": json.dumps([{"path": f"{tmp_path}/usb"}])})
    failed = await stack.ask("hi")
    assert outcome(failed) == "failed(no_kernel)" and "usb does not exist" in failed.detail
    assert "usb does not exist" in (await client.status()).faults[0]
    (tmp_path / "usb").mkdir()
    assert outcome(await stack.settled(await client.retry(failed.id, confirm=True))) == "replied"

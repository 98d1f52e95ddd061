import io
import random
from contextlib import aclosing

from PIL import Image

from tests.fakes.provider import FakeProvider, images_of, prose, sequence, text_of
from tests.model.prompts import Client, setup_for
from wakeful.attachments import describe, prepare
from wakeful.settings import ModelSettings
from wakeful_protos.journal.v1.file_pb2 import Upload
from wakeful_protos.journal.v1.message_pb2 import ROLE_USER, Message
from wakeful_turns.context import Entry, Preamble, Prompt
from wakeful_turns.model import request_body


def noise(side):
    image = Image.frombytes("RGB", (side, side), random.Random(0).randbytes(3 * side * side))
    image.save(buffer := io.BytesIO(), "PNG", compress_level=0)
    return buffer.getvalue()


def showing(route, data):
    file = describe("picture", data)
    entry = Entry(Message(role=ROLE_USER, text="What is this?", images=[file]))
    return Prompt(Preamble(setup_for(route)), [entry], {file.sha256: data})


async def show(data, **options):
    async with (
        FakeProvider(sequence(prose("Noise.")), **options) as provider,
        aclosing(Client(provider.base_url)) as client,
    ):
        return await client.models.complete(
            client.route, showing(client.route, data), lambda *_: None
        ), provider


async def test_the_model_gets_the_text_and_the_image():
    event, provider = await show(noise(8))
    message = provider.requests[0]["messages"][-1]
    assert event.HasField("model_responded")
    assert (text_of(message), images_of(message)) == ("What is this?", [noise(8)])


async def test_the_view_of_an_image_passes_where_the_original_is_too_large():
    original = noise(1500)
    assert len(original) > 6_000_000
    _, provider = await show(original, max_image_bytes=5_000_000)
    assert "exceeds the maximum" in provider.rejected[0]

    attachment, blobs = await prepare(Upload(name="large.png", data=original))
    event, _ = await show(blobs[attachment.view.sha256], max_image_bytes=5_000_000)
    assert event.HasField("model_responded")
    assert attachment.view.size <= 1_000_000


async def test_a_text_only_server_refuses_an_image():
    event, provider = await show(noise(8), vision=False)
    assert event.HasField("model_failed")
    assert "image_url" in provider.rejected[0]


def test_an_image_is_encoded_once():
    prompt = showing(ModelSettings(base_url="http://localhost/v1", name="some-model"), noise(8))
    first = request_body(prompt)
    assert request_body(Prompt(prompt.preamble, prompt.entries)) == first

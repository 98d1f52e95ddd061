import asyncio
import hashlib
import io
import struct
import subprocess
import sys
import zlib

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from wakeful.attachments import describe, parsing, pdf_text, prepare
from wakeful.errors import InvalidError
from wakeful_protos.journal.v1.file_pb2 import Upload


def saved(image, kind, **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def pdf(*pages, password=None, repeat=1):
    def named(**fields):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in fields.items()})

    font = named(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    writer = PdfWriter()
    for text in pages:
        page = writer.add_blank_page(600, 800)
        page[NameObject("/Resources")] = named(Font=named(F=font))
        content = DecodedStreamObject()
        content.set_data(f"BT /F 12 Tf 50 700 Td ({text}) Tj ET\n".encode() * repeat)
        page.replace_contents(content.flate_encode())
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(buffer := io.BytesIO())
    return buffer.getvalue()


def png_claiming(width, height):
    data = bytearray(saved(Image.new("1", (1, 1)), "PNG"))
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return bytes(data)


async def view_of(data):
    attachment, blobs = await prepare(Upload(name="picture", data=data))
    view = Image.open(io.BytesIO(blobs[attachment.view.sha256]))
    assert view.get_format_mimetype() == attachment.view.media_type
    return attachment, view


@pytest.mark.parametrize(
    ("name", "safe"),
    [
        ("Résumé 2024.pdf", "Résumé 2024.pdf"),
        ("../../notes.txt", "notes.txt"),
        ("C:\\Users\\me\\notes.txt", "notes.txt"),
        ("..", "file"),
        ("", "file"),
        ("a\nb\u202ec\ufe0f.txt", "a_b_c_.txt"),
        ("語" * 500 + ".csv", "語" * 65 + ".csv"),
    ],
)
def test_a_name_is_made_safe(name, safe):
    assert describe(name, b"").name == safe


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters() | st.sampled_from("./\\ ")), st.integers(1, 300), st.text("a."))
def test_any_name_becomes_one_visible_part_of_a_path(start, times, end):
    name = describe(start * times + end, b"").name
    assert 0 < len(name.encode()) <= 200
    assert name.isprintable()
    assert not {"/", "\\"} & set(name)
    assert name not in (".", "..")


@pytest.mark.parametrize("kind", ["png", "jpeg", "gif", "webp"])
async def test_an_image_is_told_by_its_content_and_never_by_its_name(kind):
    attachment, view = await view_of(saved(Image.new("RGB", (30, 20), "red"), kind))
    assert attachment.file.media_type == f"image/{kind}"
    assert view.size == (30, 20)
    assert describe(f"a.{kind}", b"<script>").media_type == "application/octet-stream"


async def test_text_is_previewed_and_kept_whole():
    data = b"\xef\xbb\xbfcaf\xe9\n" + "😀".encode() * 5000
    attachment, blobs = await prepare(Upload(name="a.CSV", data=data, trusted=True))
    assert attachment.preview == "caf\ufffd\n" + "😀" * 3995 + "\n[The file goes on.]"
    assert (attachment.file.media_type, attachment.file.size) == ("text/csv", len(data))
    assert attachment.trusted
    assert blobs == {hashlib.sha256(data).hexdigest(): data}


@pytest.mark.parametrize("password", [None, ""])
async def test_a_pdf_comes_with_all_its_text(password):
    data = pdf("x" * 5000, "The end", password=password)
    attachment, blobs = await prepare(Upload(name="report.pdf", data=data))
    assert (attachment.text.name, attachment.text.media_type) == ("report.pdf.txt", "text/plain")
    assert blobs[attachment.text.sha256] == b"x" * 5000 + b"\n\nThe end"
    assert attachment.preview == "x" * 4000 + "\n[The file goes on.]"


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
async def test_a_view_is_upright_small_and_without_metadata(kind):
    photo = Image.new("RGB", (2000, 1000), "blue")
    photo.paste("red", (0, 0, 1000, 1000))
    exif = Image.Exif()
    exif.update({ExifTags.Base.Orientation: 6, ExifTags.Base.Artist: "private"})
    attachment, view = await view_of(saved(photo, kind, exif=exif, comment="private"))
    assert attachment.preview == "An image of 1000 x 2000 pixels."
    assert view.size == (784, 1568)
    assert view.getpixel((400, 100)) == pytest.approx((255, 0, 0), abs=8)
    assert not view.getexif()
    assert "comment" not in view.info


async def test_a_view_keeps_transparency_and_deep_greys():
    _, clear = await view_of(saved(Image.new("RGBA", (4, 4), (9, 9, 9, 0)), "PNG"))
    _, grey = await view_of(saved(Image.new("I;16", (4, 4), 128 * 257), "PNG"))
    assert clear.getpixel((0, 0))[3] == 0
    assert grey.getpixel((0, 0)) == pytest.approx((128, 128, 128), abs=1)


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (b"", "An empty file."),
        (b"PK\3\4\0\0", "A binary file."),
        (b"\xff\xd8\xff not a photo", "This image cannot be read: it is damaged."),
        (png_claiming(12_000, 12_000), "more than 120,000,000 pixels"),
        (png_claiming(90_000, 90_000), "more than 120,000,000 pixels"),
        (b"%PDF-1.7 and no more", "This PDF cannot be read: it is damaged."),
        (pdf("Secret", password="word"), "it needs a password"),
        (pdf(""), "holds no text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_an_unreadable_file_is_attached_with_the_reason(data, why):
    attachment, blobs = await prepare(Upload(name="a", data=data))
    assert why in attachment.preview
    assert list(blobs.values()) == [data]
    assert not attachment.HasField("view")
    assert not attachment.HasField("text")


@pytest.mark.parametrize("limit", ["CPU_SECONDS", "WALL_SECONDS"])
async def test_a_parser_that_takes_too_long_is_ended(monkeypatch, limit):
    monkeypatch.setattr(parsing, limit, 1)
    before = set(psutil.Process().children())
    with pytest.raises(InvalidError, match="takes too long"):
        await pdf_text(pdf("slow", repeat=500_000))
    assert set(psutil.Process().children()) <= before


async def test_few_parsers_run_at_once_and_none_gets_the_environment(monkeypatch):
    started, start = [], asyncio.create_subprocess_exec

    async def watched(*command, **options):
        assert options["env"].keys() == {"PYTHONPATH"}
        started.append(process := await start(*command, **options))
        assert sum(each.returncode is None for each in started) <= parsing.AT_ONCE
        return process

    monkeypatch.setattr(asyncio, "create_subprocess_exec", watched)
    assert await asyncio.gather(*(pdf_text(pdf(text)) for text in "abcd")) == list("abcd")
    assert len(started) == 4


def test_the_parsing_libraries_stay_out_of_the_host():
    code = "import sys, wakeful.attachments; sys.exit(bool({'PIL', 'pypdf'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)

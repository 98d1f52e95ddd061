"""The program that parses one untrusted file: `parser.py image|pdf CPU_SECONDS < file`.

It writes its result and exits with 0, or writes why it cannot and exits with `UNREADABLE`.
That reason never quotes the file.
"""

import io
import resource
import sys
import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.Image import Image

UNREADABLE = 3
MAX_MEMORY_BYTES = 1 << 30
MAX_PIXELS = 120_000_000
MAX_TEXT_BYTES = 20 << 20
VIEW_SIDE = 1568
VIEW_BYTES = 1_000_000


class UnreadableError(Exception):
    pass


def image(data: bytes) -> bytes:
    """A line with the upright width and height, then the view."""
    from PIL import ExifTags, Image, ImageOps

    Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    warnings.simplefilter("error", Image.DecompressionBombWarning)
    try:
        opened = Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "GIF", "WEBP"])
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise UnreadableError(f"it has more than {MAX_PIXELS:,} pixels") from None
    on_its_side = opened.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    width, height = reversed(opened.size) if on_its_side else opened.size
    # A JPEG can be decoded at a fraction of its size.
    opened.draft(None, (VIEW_SIDE, VIEW_SIDE))
    view = _in_eight_bit_color(opened)
    view.thumbnail((VIEW_SIDE, VIEW_SIDE))
    ImageOps.exif_transpose(view, in_place=True)
    view.info.clear()
    return b"%d %d\n" % (width, height) + _encoded(view, photo=opened.format in ("JPEG", "MPO"))


def _in_eight_bit_color(source: "Image") -> "Image":
    if source.mode == "I;16":
        # `convert` would clip these levels, not scale them.
        source = source.point(lambda level: level / 257)
    mode = "RGBA" if source.has_transparency_data else "RGB"
    return source if source.mode == mode else source.convert(mode)


def _encoded(view: "Image", *, photo: bool) -> bytes:
    """Screenshots and plots stay lossless if they fit."""
    from PIL import Image

    if not photo and len(data := _saved(view, "PNG")) <= VIEW_BYTES:
        return data
    opaque = Image.new("RGB", view.size, "white")
    opaque.paste(view, mask=view if view.mode == "RGBA" else None)
    for quality in (85, 70, 50, 30, 15):
        if len(data := _saved(opaque, "JPEG", quality=quality)) <= VIEW_BYTES:
            break
    return data


def _saved(view: "Image", kind: str, **options: int) -> bytes:
    view.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def pdf(data: bytes) -> bytes:
    """Its text, with a blank line between pages."""
    from pypdf import PdfReader
    from pypdf.errors import FileNotDecryptedError, LimitReachedError

    pages, size = [], 0
    try:
        for page in PdfReader(io.BytesIO(data)).pages:
            pages.append(page.extract_text().replace("\0", "").encode(errors="replace"))
            size += len(pages[-1]) + 2
            if size > MAX_TEXT_BYTES:
                raise UnreadableError(f"it has more than {MAX_TEXT_BYTES >> 20} MiB of text")
    except FileNotDecryptedError:
        raise UnreadableError("it needs a password") from None
    except LimitReachedError:
        raise UnreadableError("it unpacks to too much data") from None
    return b"\n\n".join(pages).strip()


def _limit(cpu_seconds: int) -> None:
    limits = {resource.RLIMIT_CPU: cpu_seconds, resource.RLIMIT_CORE: 0}
    if sys.platform == "linux":  # macOS refuses to limit the address space.
        limits[resource.RLIMIT_AS] = MAX_MEMORY_BYTES
    for kind, wanted in limits.items():
        _, hard = resource.getrlimit(kind)
        allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(kind, (allowed, allowed))


def main(kind: str, cpu_seconds: str) -> int:
    _limit(int(cpu_seconds))
    try:
        result = {"image": image, "pdf": pdf}[kind](sys.stdin.buffer.read())
    except UnreadableError as error:
        reason = str(error)
    except MemoryError:
        reason = "it needs too much memory"
    except ImportError as error:
        reason = f"the package {error.name} is not installed"
    except Exception:  # On bad input, these libraries raise errors of every kind.
        reason = "it is damaged"
    else:
        sys.stdout.buffer.write(result)
        return 0
    sys.stdout.write(reason)
    return UNREADABLE


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

"""Files on their way to the agent, and back."""

import itertools
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from wakeful import Client, limits
from wakeful.errors import InvalidError
from wakeful.text import visible, well_formed
from wakeful_cli import terminal
from wakeful_cli.invocation import command
from wakeful_protos.gateway.v1.operator_pb2 import GetInputResponse
from wakeful_protos.journal.v1.file_pb2 import File, Upload
from wakeful_protos.journal.v1.input_pb2 import Input


def uploads(paths: Sequence[Path], *, trusted: bool) -> list[Upload]:
    """Nothing is read until all of them are known to fit."""
    limits.check_files([_size(path) for path in paths])
    return [
        Upload(name=well_formed(path.name), data=_read(path), trusted=trusted) for path in paths
    ]


def sent_with(of: Input) -> list[File]:
    return [file for speech in of.speech for file in speech.files]


def describe(file: File) -> str:
    return visible(f"{file.name} ({file.media_type}, {file.size:,} bytes)")


def with_names(text: str, attached: Sequence[File]) -> str:
    return " ".join([*(f"[{file.name}]" for file in attached), text])


def offer(sent: Sequence[File], input_id: str) -> str:
    listed = (f"File: {describe(file)}" for file in sent)
    return "\n".join([*listed, f"To save: {command('files', input_id, '--save-to', '.')}"])


async def show_all(client: Client, input_id: str, folder: Path | None, as_json: bool) -> None:
    found = await client.get_input(input_id)
    if as_json:
        terminal.json(GetInputResponse(input=found))
    else:
        terminal.out("\n".join(map(describe, sent_with(found))) or "The agent sent no file.")
    if folder:
        await save(client, found, folder)


def make_folder(folder: Path) -> None:
    with _naming("use the folder", folder):
        folder.mkdir(parents=True, exist_ok=True)


async def save(client: Client, of: Input, folder: Path) -> None:
    make_folder(folder)
    for file in sent_with(of):
        data = await client.read_file(of.session, file)
        with _naming("save in", folder):
            terminal.err(f"Saved {write_new(folder, file.name, data)}")


def write_new(folder: Path, name: str, data: bytes) -> Path:
    """Directly in `folder`, under a name that nothing has, not even a link."""
    from wakeful.attachments import safe_name

    # The model chose the name, and other programs obey hidden files such as `.profile`.
    first = folder / re.sub(r"^\.", "_", safe_name(name))
    path, numbers = first, itertools.count(2)
    while True:
        with suppress(FileExistsError), path.open("xb") as file:
            file.write(data)
            return path
        path = first.with_stem(f"{first.stem}-{next(numbers)}")


def _size(path: Path) -> int:
    with _naming("attach", path):
        found = path.stat()
    if not stat.S_ISREG(found.st_mode):
        raise InvalidError(f"Cannot attach {path}: it is not a regular file.")
    if found.st_size > limits.MAX_FILE_BYTES:
        raise InvalidError(f"{path} has {found.st_size:,} bytes, and a message's limit is 20 MiB.")
    return found.st_size


def _read(path: Path) -> bytes:
    with _naming("attach", path), path.open("rb") as file:
        return file.read(limits.MAX_FILE_BYTES + 1)  # It may have grown.


@contextmanager
def _naming(action: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidError(f"Cannot {action} {path}: {error.strerror}.") from None

"""Files to import, as people save them."""

import json

import pytest

from wakeful.errors import InvalidError
from wakeful_cli.memory.records import read_text, records

ROWS = [
    {"id": "7", "speaker": "Zoë", "text": "Two\nlines\u2028 🦉", "time": "2025-05-08T13:56:00Z"},
    {"id": "8", "speaker": "Ann", "text": "[1], {2}", "time": "2025-05-08T13:57:00Z"},
]
CLEAN = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


@pytest.fixture
def read(tmp_path):
    def read(content):
        file = tmp_path / "records.jsonl"
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return [
            {"id": one.id, "speaker": one.speaker, "text": one.text}
            | {"time": one.time.ToJsonString()}
            for _, one in records(read_text(file))
        ]

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        "\n \n" + CLEAN.replace("\n", "\r\r").strip(),
        CLEAN.encode("utf-8-sig") * 2,
        json.dumps(ROWS, indent=2),
        CLEAN.replace('"7"', "7").replace('"speaker"', '"more": [{}], " Speaker"'),
        CLEAN.replace("T13:56:00Z", " 15:56:00.000+02:00").replace(":57:00Z", ":57"),
    ],
    ids=["clean", "bom", "utf-16", "blank", "joined", "array", "fields", "times"],
)
def test_each_form_gives_the_same_records(read, content):
    assert read(content) == ROWS


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"id": "9", "text": "cut', "not JSON"),
        ('{"id": "9"\n{"id": "10"}', "not JSON"),
        ('{"a":' * 100_000, "nested"),
        ('"text"', "must be an object"),
        ('{"id": "9", "speaker": "A", "time": "2025-05-08"}', "`text` is missing"),
        (json.dumps(ROWS[0] | {"id": "9", "text": ["a"]}), "`text` must be text"),
        (json.dumps(ROWS[0] | {"id": "9", "time": "05/08/2025"}), "ISO 8601"),
        (json.dumps(ROWS[0] | {"id": "9", "time": 1746712560}), "ISO 8601"),
        (json.dumps(ROWS[0] | {"id": "9", "text": "x" * (2**20 + 1)}), "1 MiB"),
        (json.dumps(ROWS[0] | {"id": ""}), "`id` must be"),
        (json.dumps(ROWS[0] | {"id": "mem.1"}), "kept for messages and notes"),
        (json.dumps(ROWS[1] | {"text": "Other."}), "line 2 has the id '8'"),
        ("\udce9", "not UTF-8"),
    ],
    ids=lambda value: value[:20].encode(errors="replace").decode(),
)
def test_a_bad_record_is_named_by_its_line(read, bad, cause):
    with pytest.raises(InvalidError, match="line 4: ") as refused:
        read(f"{CLEAN}\n{bad}\n".encode(errors="surrogateescape"))
    assert cause in str(refused.value)

"""`wakeful memory`, and memory in `doctor` and in a backup."""

import json

from tests.fakes.search_models import search_models
from tests.processes import Installation, assert_refused


def line(number, text):
    record = {"id": f"D{number}", "speaker": "Ann", "text": text, "time": "2025-05-08T13:56:00"}
    return json.dumps(record) + "\n"


def ids(result):
    return [hit["id"] for hit in result.json["hits"]]


async def test_import_search_notes_doctor_and_restore(wakeful, tmp_path):
    file, backup = tmp_path / "old.jsonl", tmp_path / "backup.zip"
    lines = [line(n, "The car is red.\x1b[2J" if n == 3 else f"Filler {n}.") for n in range(501)]
    async with search_models() as models:
        wakeful.settings |= models.settings("embedder")
        await wakeful.up()

        file.write_text("".join(lines) + "{oops\n")
        bring = "memory", "import", file, "--session", "old"
        assert_refused(await wakeful.run(*bring), "line 502", "Nothing was imported")
        file.write_text("".join(lines))
        first = await wakeful.run(*bring)
        assert "501 added" in first.out and "--trusted" in first.out and "500 of 501" in first.err
        confirmed = await wakeful.run("memory", "confirm", "D3", "--yes", "--json")
        assert confirmed.json["entry"]["taint"] == ""
        file.write_text("".join([*lines[:-1], line(500, "Changed.")]))
        again = await wakeful.run(*bring, "--json")
        assert again.json == {"added": 0, "changed": 1, "unchanged": 500}

        found = await wakeful.run("memory", "search", "automobile", "-s", "old", "--limit", "2")
        assert found.out.startswith("D3  old  2025-05-08 13:56 UTC  Ann\n  The car is red.\\x1b")
        assert found.out.count("untrusted (import)") == 1

        note = (await wakeful.run("memory", "add", "Likes tea.", "--json")).json["note"]["id"]
        await wakeful.run("memory", "edit", note, "Likes coffee.")
        assert "Likes coffee." in (await wakeful.run("memory", "list")).out
        assert "--yes" in (await wakeful.run("memory", "forget", note)).err

        models.broken = 503
        checks = (await wakeful.run("doctor", "--json")).json["checks"]
        (finding,) = [check for check in checks if check["check"] == "memory"]
        assert finding["verdict"] == "fault" and "503" in finding["detail"]
        assert (await wakeful.run("backup", backup)).code == 0

    # Into a database that has no pgvector, and with no embedder.
    async with Installation(tmp_path / "elsewhere") as elsewhere:
        assert (await elsewhere.run("restore", backup)).code == 0
        await elsewhere.up()
        assert ids(await elsewhere.run("memory", "search", "red cars", "--json"))[0] == "D3"
        assert (await elsewhere.run("memory", "forget", note, "--yes")).code == 0
        assert ids(await elsewhere.run("memory", "search", "coffee", "--json")) == []

"""How much of the evidence for a question `memory search` puts in its top 10.

FILE is in the form of LoCoMo's `locomo10.json`: Maharana, Lee, Tulyakov, Bansal, Barbieri and Fang,
arXiv 2402.17753, CC BY-NC 4.0. Its authors labelled the evidence.
"""

import argparse
import json
import re
import subprocess
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from statistics import fmean
from typing import Any

import uvloop

from benchmarks.installation import WAKEFUL, Running, installation
from wakeful import Client
from wakeful.memory import TEST_SECONDS
from wakeful.settings import Settings
from wakeful_protos.gateway.v1.operator_pb2 import ListNoticesRequest
from wakeful_protos.turns.v1.memory_pb2 import SearchMemoryRequest, TestMemoryRequest

# Its questions that name the wrong speaker on purpose. Some studies leave them out.
ADVERSARIAL = 5


@dataclass(frozen=True)
class Result:
    found: int
    evidence: int
    category: int


def records(conversation: dict[str, Any]) -> list[dict[str, str]]:
    return [
        {
            "id": turn["dia_id"],
            "speaker": turn["speaker"],
            "text": turn["text"],
            "time": datetime.strptime(
                conversation[f"{part}_date_time"], "%I:%M %p on %d %B, %Y"
            ).isoformat(),
        }
        for part, turns in conversation.items()
        if re.fullmatch(r"session_\d+", part)
        for turn in turns
    ]


async def measure(running: Running, sample: dict[str, Any]) -> list[Result]:
    session, said = sample["sample_id"], records(sample["conversation"])
    file = running.home.path / "records.jsonl"
    file.write_text("".join(json.dumps(record) + "\n" for record in said))
    command = [WAKEFUL, "memory", "import", str(file), "--session", session]
    subprocess.run(command, env=running.environment, check=True, capture_output=True)

    results = []
    async with Client.local(Settings.load(running.home)) as client:
        await client.call("TestMemory", TestMemoryRequest(), seconds=TEST_SECONDS)
        for asked in sample["qa"]:
            # A few labels name no turn.
            if evidence := {record["id"] for record in said}.intersection(asked["evidence"]):
                request = SearchMemoryRequest(query=asked["question"], session=session, limit=10)
                hits = {hit.id for hit in (await client.call("SearchMemory", request)).hits}
                results.append(Result(len(hits & evidence), len(evidence), asked["category"]))
        # A search goes on without a model that fails, and its figure would mislead.
        for notice in (await client.call("ListNotices", ListNoticesRequest())).notices:
            raise SystemExit(notice.text)
    return results


def report(name: str, results: list[Result]) -> None:
    mean = fmean(one.found / one.evidence for one in results)
    plain = fmean(one.found / one.evidence for one in results if one.category != ADVERSARIAL)
    pooled = sum(one.found for one in results) / sum(one.evidence for one in results)
    print(f"{name:<20}{len(results):>10}{mean:>8.1%}{plain:>17.1%}{pooled:>8.1%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--embedder", metavar="NAME", help="a local one, such as `local`")
    parser.add_argument("--reranker", metavar="NAME")
    options = parser.parse_args()
    settings = {
        f"WAKEFUL_MEMORY__{role.upper()}__NAME": name
        for role in ("embedder", "reranker")
        if (name := getattr(options, role))
    }
    print(f"{'Conversation':<20}{'Questions':>10}{'Mean':>8}{'Not adversarial':>17}{'Pooled':>8}")
    measured = []
    with installation("plain", settings=settings) as running:
        for sample in json.loads(options.file.read_bytes()):
            measured.append(uvloop.run(measure(running, sample)))
            report(sample["sample_id"], measured[-1])
    report("All", [one for results in measured for one in results])


if __name__ == "__main__":
    main()

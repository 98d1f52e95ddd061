"""Judges a run's evidence. It uses the standard library only, so it shares no bug with Wakeful.

Each rule yields a line for each thing that is wrong.
"""

import hashlib
import json
import re
import sys
from collections import Counter, defaultdict
from datetime import datetime
from pathlib import Path
from statistics import median

REPLIED, FAILED = "INPUT_STATE_REPLIED", "INPUT_STATE_FAILED"
ENDED = (REPLIED, FAILED, "INPUT_STATE_NO_REPLY")
BY_A_WORKER = ("recovered", "inputs_shown", "model_requested", "cell_started", "turn_ended")
TAKEOVER_SECONDS = 15
# How much more a process may use at the end of a soak than once it had warmed up.
ALLOWED_GROWTH = {"megabytes": 8, "descriptors": 8, "threads": 4, "processes": 4}


class Run:
    def __init__(self, evidence):
        self.__dict__.update(evidence)
        self.admitted, self.outcomes, self.speech = (defaultdict(list) for _ in range(3))
        for session, event in self.events():
            if body := event.get("input_admitted"):
                self.admitted[session, body["text"]].append(body["input_id"])
            for answered in event.get("spoke", {}).get("answers", []):
                self.speech[answered["input_id"]].append(event["spoke"]["text"])
            for change in event.get("changes", []):
                if change["state"] in ENDED:
                    self.outcomes[change["input_id"]].append({**change, "time": time_of(event)})

    def events(self, kind=None):
        for session, journal in self.journals.items():
            yield from ((session, event) for event in journal if not kind or kind in event)

    def faults_of(self, kind):
        return [fault for fault in self.faults if fault["kind"] == kind]

    def tally(self):
        ends = (outcomes[0] for outcomes in self.outcomes.values())
        return Counter(end.get("reason") or "replied" for end in ends)

    def takeovers(self):
        """The seconds from a worker's death to the next sign of life in each waiting session."""
        for fault in self.faults_of("lose_worker"):
            for session in set(fault["sessions"]) & set(self.journals):
                signs = (e for e in self.journals[session] if any(k in e for k in BY_A_WORKER))
                waits = (time_of(event) - fault["killed"] for event in signs)
                yield session, min((wait for wait in waits if wait > 0), default=float("inf"))

    def growth(self):
        """The medians of the second quarter and of the last, for each process and measure."""
        quarter = len(self.samples) // 4
        for process in self.samples[0] if quarter else []:
            for measure in ALLOWED_GROWTH:
                values = [sample[process][measure] for sample in self.samples]
                yield (
                    process,
                    measure,
                    median(values[quarter : 2 * quarter]),
                    median(values[-quarter:]),
                )


def time_of(event):
    return datetime.fromisoformat(event["time"]).timestamp()


def repeated(values):
    return [value for value, count in Counter(values).items() if count > 1]


def each_input_is_admitted_once(run):
    for sent in run.submissions:
        stored = run.admitted.get((sent["session"], sent["text"]), [])
        told = sorted({answer["id"] for answer in sent["told"]})
        if len(stored) != 1 or told != stored:
            yield f"{sent['text']} was acknowledged as {told}, and the journal has {stored}"
    for _, text in run.admitted.keys() - {(s["session"], s["text"]) for s in run.submissions}:
        yield f"nobody sent {text}"


def each_input_has_one_outcome(run):
    for (_, text), (input_id, *_) in run.admitted.items():
        if (count := len(run.outcomes.get(input_id, []))) != 1:
            yield f"{text} has {count} outcomes"


def clients_were_told_the_truth(run):
    for sent in run.submissions:
        for told in sent["told"]:
            said = run.speech.get(told["id"], [])
            states = [outcome["state"] for outcome in run.outcomes.get(told["id"], [])]
            if told["state"] in ENDED and ([told["state"]], told["speech"]) != (states, said):
                yield f"{sent['text']} was reported as {told}, and the journal has {states} {said}"
            elif told["speech"] != said[: len(told["speech"])]:
                yield f"{sent['text']} was shown speech that the journal does not have"
        if sent["told"] and sent["told"][-1]["state"] not in ENDED:
            yield f"the sender of {sent['text']} never heard how it ended"


def nearly_all_are_replied(run):
    if run.tally()["replied"] < 0.99 * len(run.submissions) or not run.submissions:
        yield f"{len(run.submissions)} inputs ended as {dict(run.tally())}"


def a_reply_follows_its_question(run):
    for (_, text), (input_id, *_) in run.admitted.items():
        if any(outcome["state"] == REPLIED for outcome in run.outcomes.get(input_id, [])):
            answers = [int(re.search(r"\d+", said)[0]) for said in run.speech.get(input_id, [])]
            if max(answers, default=0) < int(re.search(r"(\d+)!", text)[1]):
                yield f"{text} counts as replied, and the model had not seen it"


def nothing_is_said_or_run_twice(run):
    texts = [event["spoke"]["text"] for _, event in run.events("spoke")]
    said = [text.split()[-1] for text in texts]
    traced = {text.split()[-1] for text in texts if "disk full" not in text}
    ran = [name.split(".")[1] for name in run.cells_run]
    yield from (f"the speech with mark {mark} was repeated" for mark in repeated(said))
    yield from (f"the cell with mark {mark} ran twice" for mark in repeated(ran))
    yield from (f"mark {mark} spoke, and left no trace of running" for mark in traced - {*ran})


def the_world_matches_the_ledger(run):
    intents, approved, done = {}, set(), set()
    for session, event in run.events():
        if event.get("effect_decided", {}).get("verdict") == "VERDICT_APPROVED":
            approved.add((session, event["effect_decided"]["key"]))
        if effect := event.get("effect_started", {}).get("effect"):
            key = session, effect["key"]
            intents[key] = effect["proposal"]["destinations"][0]["url"].rpartition("/")[2]
            if key not in approved and (effect["basis"] != "BASIS_GRANT" or effect.get("taint")):
                yield f"{intents[key]} was paid without the operator's word"
        if event.get("effect_finished", {}).get("status") == "EFFECT_STATUS_DONE":
            done.add(intents.get((session, event["effect_finished"]["key"])))
    paid = {name for name in run.payments if name.rpartition("-")[0] in run.journals}
    yield from (f"{name} was paid twice" for name in repeated(run.payments))
    yield from (f"{name} was paid with no intent" for name in paid - {*intents.values()})
    yield from (f"{name} is done in the ledger, and never arrived" for name in done - paid)


def watchers_saw_every_event_once(run):
    for session, seen in run.watched.items():
        journal = run.journals[session]
        if [tuple(one) for one in seen] != [(e["seq"], e["hash"]) for e in journal[: len(seen)]]:
            yield f"the watcher of {session} saw a gap, a repeat or another history"
        if any(event.get("changes") for event in journal[len(seen) :]):
            yield f"the watcher of {session} stopped at event {len(seen)} of {len(journal)}"


def journals_are_whole_chains(run):
    for session, journal in run.journals.items():
        head, chain = b"", []
        for seq, (digests, stored) in enumerate(run.rows[session], 1):
            head = hashlib.sha256(head + seq.to_bytes(4) + bytes.fromhex(digests)).digest()
            chain.append((seq, stored) if stored == head.hex() else None)
        if [(event["seq"], event["hash"]) for event in journal] != chain[: len(journal)]:
            yield f"the chain of {session} is broken"


def one_worker_writes_at_a_time(run):
    """An answer needs an open request and speech an open cell, and a takeover closes both."""
    for session, journal in run.journals.items():
        doing = None
        for event in journal:
            answers = "model_responded" in event or "model_failed" in event
            cell_ended = event.get("cell_finished", {}).get("status") == "CELL_STATUS_OK"
            needs = "model_requested" if answers else None
            needs = "cell_started" if cell_ended or "spoke" in event else needs
            begins = next((k for k in ("model_requested", "cell_started") if k in event), None)
            if (needs and needs != doing) or (begins and doing):
                yield f"event {event['seq']} of {session} comes from a second worker"
            if begins or answers or "cell_finished" in event or "recovered" in event:
                doing = begins


def the_model_gets_only_legal_histories(run):
    yield from run.rejected


def sessions_outlive_their_worker(run):
    for session, seconds in run.takeovers():
        if seconds > TAKEOVER_SECONDS:
            yield f"{session} stood still for {seconds:.1f} s"


def a_rolling_restart_fails_nothing(run):
    for fault in run.faults_of("rolling_restart"):
        ends = (end for outcomes in run.outcomes.values() for end in outcomes)
        failures = [end for end in ends if end["state"] != REPLIED] + run.client_errors
        yield from (str(one) for one in failures if fault["start"] < one["time"] < fault["end"])
        if any(fault["exit_codes"]):
            yield f"the replicas exited with {fault['exit_codes']}"


def nothing_dies_or_leaks(run):
    yield from (f"a replica of {service} exited by itself" for service in run.exited)
    yield from (f"process {pid} outlived its service" for pid in run.orphans)
    for process, measure, early, late in run.growth():
        if late > early + ALLOWED_GROWTH[measure]:
            yield f"{process} grew from {early:.0f} to {late:.0f} {measure}"


RULES = (
    each_input_is_admitted_once,
    each_input_has_one_outcome,
    clients_were_told_the_truth,
    nearly_all_are_replied,
    a_reply_follows_its_question,
    nothing_is_said_or_run_twice,
    the_world_matches_the_ledger,
    watchers_saw_every_event_once,
    journals_are_whole_chains,
    one_worker_writes_at_a_time,
    the_model_gets_only_legal_histories,
    sessions_outlive_their_worker,
    a_rolling_restart_fails_nothing,
    nothing_dies_or_leaks,
)


def violations(evidence):
    """By the name of each rule that is broken."""
    run = Run(evidence)
    return {rule.__name__: found for rule in RULES if (found := list(rule(run)))}


def report(evidence):
    """Prints what happened and each rule's verdict. Returns whether all hold."""
    run, broken = Run(evidence), violations(evidence)
    print(f"{len(run.submissions)} inputs in {run.seconds:.0f} s: {dict(run.tally())}")
    print(f"{len(run.faults)} faults: {dict(Counter(fault['kind'] for fault in run.faults))}")
    for kind in (None, "recovered", "handed_over", "model_failed", "effect_started"):
        print(f"{sum(1 for _ in run.events(kind))} {kind or 'events'}", end=", ")
    print(f"{len(run.payments)} payments, {len(run.client_errors)} errors from wakeful.Client")
    if full := sum("disk full" in event["spoke"]["text"] for _, event in run.events("spoke")):
        print(f"{full} cells found the disk full")
    if waits := [seconds for _, seconds in run.takeovers()]:
        print(f"A lost worker's sessions went on within {max(waits):.1f} s")
    for process, measure, early, late in run.growth():
        print(f"{process:14} {measure:12} {early:6.1f} -> {late:6.1f}")
    for rule in RULES:
        found = broken.get(rule.__name__, [])
        print(f"{'FAILED' if found else 'ok':6}  {rule.__name__.replace('_', ' ')}")
        for line in found[:5]:
            print(f"          {line}")
    return not broken


if __name__ == "__main__":
    sys.exit(not report(json.loads(Path(sys.argv[1]).read_text())))

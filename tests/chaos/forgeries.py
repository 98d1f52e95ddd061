"""Ways to falsify a good run's evidence: one for each complaint that the checker can make."""

from tests.chaos import checker


def events(evidence, kind):
    return [event for _, event in checker.Run(evidence).events(kind)]


def add(key, value):
    return lambda evidence: evidence[key].append(value)


def empty(key):
    return lambda evidence: evidence[key].clear()


def repeat_first(key):
    return lambda evidence: evidence[key].append(evidence[key][0])


def cut(key, where):
    """Takes these items out of one session's list."""
    return lambda evidence: next(iter(evidence[key].values())).__delitem__(where)


def tell(**fields):
    return lambda evidence: evidence["submissions"][0]["told"][-1].update(fields)


def again(kind):
    def forge(evidence):
        for journal in evidence["journals"].values():
            journal += [event for event in journal if kind in event]

    return forge


def without(kind):
    def forge(evidence):
        for journal in evidence["journals"].values():
            journal[:] = [event for event in journal if kind not in event]

    return forge


def fail_all(evidence):
    for event in events(evidence, "turn_ended"):
        for change in event.get("changes", []):
            change.update(state=checker.FAILED, reason="crash_loop")


def answer_nothing(evidence):
    for event in events(evidence, "spoke"):
        event["spoke"]["text"] = "answer 0, mark 0"


def pay_unasked(evidence):
    for event in events(evidence, "effect_started"):
        event["effect_started"]["effect"]["taint"] = ["web"]
    without("effect_decided")(evidence)


def stall(evidence):
    fault = {"kind": "lose_worker", "killed": 0, "sessions": list(evidence["journals"])}
    evidence["faults"].append(fault)


def roll(*others, exit_codes=()):
    """A rolling restart that lasts for the whole run."""
    fault = {"kind": "rolling_restart", "start": 0, "end": 1e12, "exit_codes": exit_codes}
    return lambda evidence: [forge(evidence) for forge in (add("faults", fault), *others)]


def grow(evidence):
    sizes = (dict.fromkeys(checker.ALLOWED_GROWTH, 10 * step) for step in range(8))
    evidence["samples"] = [{"turns 0": size} for size in sizes]


# By rule, and then by words from the complaint.
FORGERIES = {
    checker.each_input_is_admitted_once: {
        "the journal has []": without("input_admitted"),
        "was acknowledged as": again("input_admitted"),
        "another id": tell(id="another id"),
        "nobody sent": empty("submissions"),
    },
    checker.each_input_has_one_outcome: {
        "0 outcomes": without("turn_ended"),
        "2 outcomes": again("turn_ended"),
    },
    checker.clients_were_told_the_truth: {
        "was reported as": tell(state=checker.FAILED),
        "was shown speech": tell(state="INPUT_STATE_RUNNING", speech=["unsaid"]),
        "never heard": tell(state="INPUT_STATE_RUNNING"),
    },
    checker.nearly_all_are_replied: {"crash_loop": fail_all},
    checker.a_reply_follows_its_question: {"had not seen it": answer_nothing},
    checker.nothing_is_said_or_run_twice: {
        "was repeated": again("spoke"),
        "ran twice": repeat_first("cells_run"),
        "no trace of running": empty("cells_run"),
    },
    checker.the_world_matches_the_ledger: {
        "without the operator's word": pay_unasked,
        "paid twice": repeat_first("payments"),
        "no intent": without("effect_started"),
        "never arrived": empty("payments"),
    },
    checker.watchers_saw_every_event_once: {
        "saw a gap": cut("watched", 1),
        "stopped at event 1 ": cut("watched", slice(1, None)),
    },
    checker.journals_are_whole_chains: {"is broken": cut("rows", 1)},
    checker.one_worker_writes_at_a_time: {"a second worker": again("model_responded")},
    checker.the_model_gets_only_legal_histories: {"unpaired": add("rejected", "unpaired")},
    checker.sessions_outlive_their_worker: {"stood still": stall},
    checker.a_rolling_restart_fails_nothing: {
        "crash_loop": roll(fail_all),
        "refused": roll(add("client_errors", {"time": 1, "code": "refused"})),
        "exited with": roll(exit_codes=[0, 1]),
    },
    checker.nothing_dies_or_leaks: {
        "exited by itself": add("exited", "turns"),
        "outlived": add("orphans", 1),
        "grew from": grow,
    },
}

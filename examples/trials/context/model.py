"""A model that knows only what its prompt holds.

It keeps nothing between requests and reads no file. It takes each sentence of the form
"The X is Y." for a fact, and the last one about X for the truth. It never paraphrases or forgets,
so it shows what a strategy lets through, and not how well a real model summarises.
"""

import json
import re

from wakeful.scripted import Answer, reply

FACT = re.compile(r"The ([\w' -]+?) is (?:now )?([\w-]+)\.")
QUESTION = re.compile(r"What is the ([\w' -]+)\?")
WORD_LIMIT = re.compile(r"at most (\d+) words")


def facts_in(text):
    """By subject, with the latest last."""
    facts = {}
    for subject, value in FACT.findall(text):
        facts.pop(subject, None)
        facts[subject] = value
    return facts


def sentences(facts):
    return {subject: f"The {subject} is {value}." for subject, value in facts.items()}


def summary(instructions, material):
    """The latest facts that fit the limit that it is given."""
    kept = list(sentences(facts_in(material)).values())
    while len(" ".join(kept).split()) > int(WORD_LIMIT.search(instructions)[1]):
        del kept[0]
    return " ".join(kept) or "Nothing to keep."


def answer(request):
    instructions, *conversation = request.texts()
    if instructions.startswith("You write the summary"):
        return Answer(summary(instructions, conversation[-1]))
    if instructions.startswith("You keep the record"):
        leaving = conversation[-1].partition("<transcript>")[2]
        return Answer(json.dumps({"facts": sentences(facts_in(leaving))}))
    if asked := QUESTION.search(conversation[-1]):
        return reply(facts_in("\n".join(conversation)).get(asked[1], "I no longer know."))
    return reply("Noted.")

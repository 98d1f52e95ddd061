"""How many tokens four looks at a screen cost: before, before, after, after.

Run `python -m benchmarks.screens DUMP.xml` from the repository's root, with the output of
`uiautomator dump`. Each "after" is that screen with one edit. It needs `tokenizers` 1.0 or later,
and fetches the tokenizer from Hugging Face.
"""

import argparse
import copy
from pathlib import Path
from xml.etree import ElementTree

from tokenizers import Tokenizer

from wakeful.sections.tools import AndroidSettings
from wakeful_turns.tools.android.diffing import UNCHANGED, Looks
from wakeful_turns.tools.android.tree import parse


def texts(root):
    return [node for node in root.iter("node") if node.get("text")]


def parent_of(root, child):
    return next(node for node in root.iter() if child in list(node))


def new_text(like, name, text, **attributes):
    node = copy.deepcopy(like)
    node.attrib |= {"resource-id": f"{like.get('package')}:id/{name}", "text": text, **attributes}
    return node


def a_text_changes(root):
    texts(root)[0].set("text", "3 new messages")


def a_button_is_disabled(root):
    root.find(".//node[@clickable='true']").set("enabled", "false")


def a_text_goes(root):
    text = texts(root)[0]
    parent_of(root, text).remove(text)


def a_snackbar_appears(root):
    text = texts(root)[0]
    bar = new_text(text, "snackbar", "", **{"class": "android.widget.LinearLayout"})
    bar.append(new_text(text, "snackbar_text", "No connection"))
    bar.append(new_text(text, "snackbar_action", "RETRY", clickable="true"))
    root[0].append(bar)


def every_text_changes(root):
    for number, text in enumerate(texts(root), start=1):
        text.set("text", f"Step {number} of setting up your account")


def another_app_opens(root):
    every_text_changes(root)
    for node in root.iter("node"):
        node.set("package", "com.android.settings")


EDITS = (
    a_text_changes,
    a_button_is_disabled,
    a_text_goes,
    a_snackbar_appears,
    every_text_changes,
    another_app_opens,
)


def edited(dump, edit):
    root = ElementTree.fromstring(dump)
    edit(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)


def looks_at(dumps, *, full):
    looks, ancestors = Looks("device"), AndroidSettings().ancestors
    return [looks.see(parse(dump), ancestors=ancestors, full=full) for dump in dumps]


def row(name, dumps, compact, diffs):
    savings = f"{1 - diffs / dumps:.1%} | {1 - diffs / compact:.1%}"
    return f"| {name} | {dumps:,} | {compact:,} | {diffs:,} | {savings} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dump", type=Path)
    parser.add_argument("--tokenizer", default="openai-community/gpt2")
    arguments = parser.parse_args()
    tokenizer = Tokenizer.from_pretrained(arguments.tokenizer).compile()
    before = arguments.dump.read_bytes()

    print(f"Tokens of {arguments.tokenizer}, over the four looks.\n")
    print("| Edit | Full dumps | Compact | Diffs | Saved on dumps | Saved on compact |")
    print("|---|--:|--:|--:|--:|--:|")
    counts = []
    for edit in EDITS:
        name = edit.__name__.replace("_", " ").capitalize()
        dumps = [before] * 2 + [edited(before, edit)] * 2
        diffs = looks_at(dumps, full=False)
        if diffs[2] == UNCHANGED:
            raise SystemExit(f"{name}: this edit changes nothing on this screen.")
        ways = [dump.decode() for dump in dumps], looks_at(dumps, full=True), diffs
        counts.append([sum(len(tokenizer.encode(text).ids) for text in way) for way in ways])
        print(row(name, *counts[-1]))
    print(row("All", *map(sum, zip(*counts, strict=True))))


if __name__ == "__main__":
    main()

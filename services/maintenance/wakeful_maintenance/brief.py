"""A repair's prompt: all that it needs, and nothing that an outsider wrote.

Whatever came from a message, a hook or a tainted cell only chooses among the host's words and the
release's. The template is given nothing else.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from wakeful.behavior import contents
from wakeful.behavior.release import CHECKS, CONTRACT, HOOK, HOOKS, SKILLS, text_of
from wakeful.behavior.skills import module_of
from wakeful.behavior.symptoms import HUNG, place_of
from wakeful.behavior.vocabulary import Vocabulary
from wakeful_maintenance import clues, symptoms, wording
from wakeful_maintenance.cases import OpenFailure
from wakeful_maintenance.failures import detail_of
from wakeful_maintenance.means import Means
from wakeful_maintenance.messages import messages
from wakeful_protos.maintenance.v1 import case_pb2 as pb
from wakeful_protos.releases.v1.gate_pb2 import Symptom
from wakeful_protos.releases.v1.release_pb2 import Release

_MOST_LINES = 8
_MOST_QUOTES = 3
_MOST_FILES_NAMED = 40
_LONGEST_QUOTE = 1500
_LONGEST_REQUEST = 6000
_SOURCE_CHARACTERS = 18_000


@dataclass(frozen=True)
class Subject:
    kind: pb.CaseKind.ValueType
    title: str
    repair_id: int
    # Newest first.
    failures: Sequence[OpenFailure]
    # How its earlier repairs went: each one's assessment, or else its outcome, by name.
    earlier: Sequence[str]


@dataclass(frozen=True)
class Brief:
    text: str
    taint: list[str]
    quotes_private: bool
    # Of the inputs that failed.
    traceparents: list[str]


async def compose(means: Means, subject: Subject) -> Brief:
    words = await means.releases.words((await means.releases.active()).release_id)
    release, kind, latest = words.release, subject.kind, subject.failures[0]
    about = await messages(means.database, (one.failure.input_id for one in subject.failures))
    taint = list(dict.fromkeys(each for one in subject.failures for each in one.failure.taint))
    quoted = _quotable(subject)

    failed_in, symptom = words, Symptom()
    if kind in (pb.CASE_KIND_HOOK, pb.CASE_KIND_SKILL):
        failed_in = await means.releases.words(latest.failure.release_id)
        symptom = _symptom(latest, failed_in)
    places = [place_of(frame, failed_in.release) for frame in symptom.frames]
    paths = _in_question(kind, release, [path for path, _, _ in reversed(places)])
    target = next((path for path in paths if path.endswith(".py")), "skills/NAME/__init__.py")
    sources = _excerpts(release, paths)
    lines = Counter(
        clues.describe(one, about.get(one.failure.input_id), words, paths)
        for one in subject.failures
    )
    text = wording.render(
        "brief.md",
        kind=pb.CaseKind.Name(kind).removeprefix("CASE_KIND_").lower(),
        title=subject.title,
        request=latest.event.input_admitted.text[:_LONGEST_REQUEST],
        quotes=[detail_of(one.event)[-_LONGEST_QUOTE:] for one in quoted],
        failures=lines.most_common(_MOST_LINES),
        frames={frame: line for frame, (*_, line) in zip(symptom.frames, places, strict=True)},
        hung=symptom.kind == HUNG,
        withheld=bool(taint or latest.failure.expected),
        tainted=bool(taint),
        earlier=subject.earlier,
        sources=sources.items(),
        others=[path for path in contents(release) if path not in sources][:_MOST_FILES_NAMED],
        hook=HOOK in paths,
        target=target,
        module=module_of(target.removesuffix(".py").removesuffix("/__init__").replace("/", ".")),
        check=f"{CHECKS}test_repair_{subject.repair_id}.py",
    )
    private = kind == pb.CASE_KIND_REQUEST or any(one.private for one in quoted)
    return Brief(text, taint, private, [one.admitted.traceparent for one in about.values()])


def _quotable(subject: Subject) -> list[OpenFailure]:
    """A throwaway cell is in no release, so only quoting it can say what went wrong."""
    clean = [one for one in subject.failures if not one.failure.taint]
    return clean[:_MOST_QUOTES] if subject.kind == pb.CASE_KIND_CELL else []


def _symptom(failure: OpenFailure, words: Vocabulary) -> Symptom:
    if failure.failure.in_skill:
        return symptoms.of_cell(failure.event.cell_finished, words.release)
    return words.symptom(failure.event.attention_decided.attention.fault)


def _in_question(kind: int, release: Release, failing: Sequence[str]) -> list[str]:
    """The files to show, those that matter most first."""
    if kind == pb.CASE_KIND_CELL:
        return [path for path in contents(release) if path.endswith("/SKILL.md")]
    if kind == pb.CASE_KIND_SKILL:
        folder = "/".join(failing[0].split("/")[:2])
        paths = [*failing, f"{folder}/SKILL.md", *contents(release, f"{folder}/")]
    else:
        paths = [CONTRACT, *failing, HOOK, *contents(release, HOOKS)]
        paths += contents(release, SKILLS) if kind == pb.CASE_KIND_REQUEST else []
    return [path for path in dict.fromkeys(paths) if path in contents(release)]


def _excerpts(release: Release, paths: Sequence[str]) -> dict[str, str]:
    """Whole files, as many as fit. The draft has the rest."""
    files, shown, left = contents(release), {}, _SOURCE_CHARACTERS
    for path in paths:
        text = text_of(files[path])
        if text and len(text) <= left:
            shown[path], left = text.strip("\n"), left - len(text)
    return shown

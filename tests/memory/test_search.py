"""Finding things by keyword, with no set-up."""

import pytest

from tests.memory.recalling import best, bring, call, obey, recall, remember, run, search
from tests.stack import context_of
from wakeful.errors import InvalidError, NotFoundError

# What was said, and a query for it.
LANGUAGES = {
    "english": ("She was running two marathons.", "who runs a marathon?"),
    "french": ("Le café est près de l'hôpital.", "HOPITAL"),
    "german": ("Wir wohnen in der Goethestraße.", "goethestrasse"),
    "russian": ("Я купил собаку вчера.", "собака"),
    "greek": ("Οι φίλοι ήρθαν στην Αθήνα.", "ΑΘΗΝΑ"),  # noqa: RUF001
    "arabic": ("قرأتُ الكِتَابَ أمس", "كتاب"),
    "hindi": ("मेरी किताब मेज़ पर है", "किताब"),
    "chinese": ("我的猫喜欢在图书馆睡觉", "图书馆在哪里"),
    "ideograph": ("他昨天买了一条鱼回家", "鱼"),
    "japanese": ("あしたパスポートをとりにいく", "ﾊﾟｽﾎﾟｰﾄ"),
    "korean": ("내일 병원에서 만나요", "병원"),
    "thai": ("พรุ่งนี้ไปโรงพยาบาลตอนเช้า", "โรงพยาบาล"),
    "code": ("It failed with ERR_4021\0 in parse_config().", "err 4021"),
}


async def test_any_script_is_found_and_so_are_answers_speakers_and_parts_of_long_texts(stack):
    await stack.start(obey)
    assert await search(stack, "anything") == []
    await bring(stack, {name: text for name, (text, _) in LANGUAGES.items()}, "scripts")
    assert {name: await best(stack, query) for name, (_, query) in LANGUAGES.items()} == {
        name: name for name in LANGUAGES
    }
    assert (await search(stack, "4021"))[0].text == LANGUAGES["code"][0]

    filler = {f"filler {n}": f"Nothing {n}." for n in range(5)}
    await bring(stack, {**filler, "q": "What is your dog called?", "a": "Biscuit."}, "pets")
    assert "a" in [hit.id for hit in await search(stack, "dog", limit=3)]
    assert await search(stack, "dog", session="scripts") == []
    assert len(await search(stack, "Ann in May 2025", session="pets")) == 7
    for nothing in ("the", "?!", "'); DROP TABLE memories; --"):
        assert await search(stack, nothing) == []

    long = "Padding here. " * 30_000 + "The locker is number 88. " + "More padding. " * 30_000
    await stack.ask(long)
    hit = (await search(stack, "locker"))[0]
    assert hit.shortened and "number 88" in hit.text and len(hit.text) <= 1500
    assert (await call(stack, "GetMemory", entry={"id": hit.id})).entry.text == long


async def test_a_fact_from_turn_3_is_found_in_turn_500_across_restarts(stack):
    await stack.start(obey, {"model.context_tokens": 4000, "context.strategy": "truncate"})
    fact = "My passport is in the blue drawer."
    for turn in range(1, 500):
        await stack.ask(fact if turn == 3 else f"Drawer {turn} is not blue.")
        if turn in (3, 250):
            await stack.restart_turns()
    hits = await run(stack, "await memory.search('where is my pass' 'port?')")
    assert (hits[0]["text"], hits[0]["speaker"]) == (fact, "operator")
    context = context_of(stack.provider.requests[-1])
    assert fact not in context and "memory.search(query)" in context
    async with stack.sql() as database:
        stored = "SELECT count(*), count(DISTINCT seq), count(text) FROM memories"
        await search(stack, "all")
        assert tuple(await database.fetchrow(stored)) == (1000, 1000, 0)


async def test_notes_are_kept_once_edited_paged_and_forgotten(stack):
    await stack.start(obey, {"model.api_key": "sk-a-real-secret"})
    name = await remember(stack, "Prefers tea.")
    assert await remember(stack, "Prefers tea.") == name
    await call(stack, "EditNote", id=name, text="Prefers coffee, sk-a-real-secret.")
    assert await best(stack, "tea") is None
    (hit,) = await recall(stack, "coffee", session="work")
    assert (hit["id"], hit["kind"], hit["text"]) == (name, "note", "Prefers coffee, [redacted].")
    await call(stack, "ForgetMemory", entry={"id": name})
    assert await best(stack, "coffee") is None

    for number in range(51):
        await call(stack, "AddNote", text=f"Note {number}")
    first = await call(stack, "ListNotes")
    rest = await call(stack, "ListNotes", page_token=first.next_page_token)
    assert [note.text for note in [*first.notes, *rest.notes]] == [
        f"Note {number}" for number in reversed(range(51))
    ]
    assert not rest.next_page_token

    assert "empty" in await run(stack, "await memory.remember(' ')")
    assert "4,000" in await run(stack, "await memory.remember('x' * 4001)")
    assert "limit" in await run(stack, "await memory.search('x', limit=101)")
    for session in ("one", "two"):
        await bring(stack, {"7": "Seven."}, session)
    for method, fields, error in [
        ("GetMemory", {"entry": {"id": "7"}}, InvalidError),
        ("GetMemory", {"entry": {"id": "\0"}}, NotFoundError),
        ("ForgetMemory", {"entry": {"id": name}}, NotFoundError),
        ("EditNote", {"id": "mem.1", "text": "A message."}, InvalidError),
        ("AddNote", {"session": "repair.1", "text": "Planted."}, InvalidError),
        ("ListNotes", {"page_token": "x"}, InvalidError),
        ("ImportMemory", {"records": [{"id": "1"}, {"id": "1"}]}, InvalidError),
    ]:
        with pytest.raises(error):
            await call(stack, method, **fields)


async def test_an_edit_leaves_no_words_in_the_pending_list(stack):
    await stack.start(obey)
    note = (await call(stack, "AddNote", text="A note.")).note
    await call(stack, "EditNote", id=note.id, text="Edited.")
    async with stack.sql() as database:
        assert await database.fetchval("SELECT gin_clean_pending_list('memories_by_word')") == 0


async def test_an_id_names_one_entry_whatever_ids_were_imported(stack):
    await stack.start(obey)
    note = (await call(stack, "AddNote", text="A note.")).note
    await bring(stack, {"m1": "One.", "m2": "Two."})
    await call(stack, "EditNote", id=note.id, text="Edited.")
    for name, text in {note.id: "Edited.", "m1": "One.", "m2": "Two."}.items():
        assert (await call(stack, "GetMemory", entry={"id": name})).entry.text == text
    # Or the reply would show a record's own id, which is outside text, and bring no taint.
    assert "has no entry" in await run(stack, "await memory.forget('mem.2')")

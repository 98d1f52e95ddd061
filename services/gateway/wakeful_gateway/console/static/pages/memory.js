// The notes, and a search of all that the agent can look up.

import { call, insist } from "../api.js";
import { field, fill, h } from "../dom.js";
import { spelledOut } from "../effects/exact.js";
import { links } from "../links.js";
import { action, ask, say } from "../shell/feedback.js";
import { emptyState, header, page } from "../shell/layout.js";
import { moreButton } from "../shell/lists.js";
import { titleOf } from "../shell/overview.js";
import { when } from "../words.js";
import { nameField } from "./sessions.js";

const HITS = 30;
const LONGEST_NOTE = 4000;

const idOf = ({ id, session }) => ({ entry: { id, session } });
const isNote = ({ kind }) => kind === "MEMORY_KIND_NOTE";

/** What the operator may come to vouch for hides nothing. */
function textOf({ text, taint }) {
  return h("p.remembered", { dir: "auto" }, taint ? spelledOut(text) : text);
}

/** Asks again, with what was written, until `save` takes it. Resolves to its reply, or null. */
async function writeNote(title, text, save, more = []) {
  const box = h("textarea", { name: "text", rows: 6, required: true, maxlength: LONGEST_NOTE });
  box.value = text;
  const problem = h("p.problem", { role: "alert", hidden: true });
  const fields = [field("Note", box), more, problem];
  for (;;) {
    const answers = await ask({ title, fields, agree: "Save" });
    try {
      return answers && (await save(answers));
    } catch (error) {
      fill(problem, error.message).hidden = false;
    }
  }
}

function entryCard(first, onGone) {
  const card = h("article.card", { tabindex: -1 });
  let entry;

  async function showAll() {
    draw((await call("GetMemory", idOf(entry))).entry);
    card.focus();
  }

  async function edit() {
    const save = ({ text }) => call("EditNote", { id: entry.id, text });
    const reply = await writeNote("Edit the note", entry.text, save);
    if (reply) draw(reply.note).focus();
  }

  async function confirm() {
    if (entry.shortened) await showAll();
    const text = "Every private session will be able to read this, and stay untainted.";
    const question = { title: "Confirm this?", text, fields: textOf(entry), agree: "Confirm" };
    if (await ask(question)) draw((await call("ConfirmMemory", idOf(entry))).entry).focus();
  }

  async function forget() {
    const stays = entry.kind === "MEMORY_KIND_MESSAGE" ? " It stays in its conversation." : "";
    const text = `No search will find it again.${stays}`;
    if (!(await ask({ title: "Delete from memory?", text, agree: "Delete", danger: true }))) return;
    await call("ForgetMemory", idOf(entry));
    onGone(card);
  }

  function draw(now) {
    entry = now;
    const { speaker, session, taint } = entry;
    const about = h(
      "footer",
      {},
      h("bdi", {}, isNote(entry) ? `Note by ${speaker}` : speaker),
      h("a", { href: links.session(session) }, titleOf(session)),
      when(entry.time),
      taint && h("span.tainted", {}, `Untrusted: ${taint}`),
      h(
        "div.buttons",
        {},
        entry.shortened && action("Show all", showAll, ".quiet"),
        taint && action("Confirm", confirm, ".quiet"),
        isNote(entry) && action("Edit", edit, ".quiet"),
        action("Delete", forget, ".quiet"),
      ),
    );
    return fill(card, textOf(entry), about);
  }

  return draw(first);
}

export async function memoryPage(root, signal) {
  const [caption, list] = [h("h2", { tabindex: -1 }), h("div.cards.inbox")];
  const box = h("input", {
    type: "search",
    "aria-label": "Search memory",
    placeholder: "Search conversations and notes",
    oninput: () => box.value || refresh(),
  });
  const search = [h("div.field", {}, h("label", {}, box)), h("button", {}, "Search")];
  const untrusted = h("input", { type: "checkbox", onchange: () => refresh() });
  const filter = h("label.check", {}, untrusted, "Only untrusted");
  let [query, page_token, asked] = ["", "", 0];

  async function load({ further = false } = {}) {
    const turn = ++asked;
    if (!further) [query, page_token] = [box.value.trim(), ""];
    const reply = query
      ? await insist("SearchMemory", { query, limit: HITS }, signal)
      : await insist("ListNotes", { untrusted_only: untrusted.checked, page_token }, signal);
    if (turn !== asked) return;
    page_token = reply.next_page_token;
    [more.hidden, filter.hidden] = [!page_token, Boolean(query)];
    fill(caption, query ? "Best matches" : "Notes");
    const cards = (reply.hits ?? reply.notes).map((entry) => entryCard(entry, remove));
    show([...(further ? list.querySelectorAll("article") : []), ...cards]);
  }

  function show(cards) {
    const none = query
      ? emptyState("Nothing matches", "Try the words that were used at the time.")
      : emptyState("No notes", "Ask the agent to remember something, or write a note yourself.");
    fill(list, cards.length || page_token ? cards : none);
  }

  function remove(card) {
    show([...list.children].filter((other) => other !== card));
    caption.focus();
  }

  function refresh(event) {
    event?.preventDefault();
    load().catch((error) => signal.aborted || say(error.message, { failure: true }));
  }

  async function addNote() {
    const session = Object.assign(nameField("session", true), { value: "main" });
    const where = field("Session", session, "That session and every private one can find it.");
    if (!(await writeNote("New note", "", (note) => call("AddNote", note), where))) return;
    [box.value, untrusted.checked] = ["", false];
    await load();
  }

  const more = moreButton(() => load({ further: true }));
  page(
    root,
    header("Memory", action("New note", addNote)),
    h("form.memory-search", { role: "search", onsubmit: refresh }, search),
    h("div.memory-caption", {}, caption, filter),
    list,
    more,
  );
  await load();
}

// Every session, latest activity first.

import { insist } from "../api.js";
import { field, fill, h, table } from "../dom.js";
import { go, links } from "../links.js";
import { action, ask } from "../shell/feedback.js";
import { emptyState, header, page } from "../shell/layout.js";
import { moreButton } from "../shell/lists.js";
import { number, when } from "../words.js";

const NAME_RULE = "Up to 64 letters, digits and . _ : -";

export function nameField(name, required = false) {
  const pattern = "[A-Za-z0-9][A-Za-z0-9._:\\-]{0,63}";
  return h("input", {
    name,
    required,
    pattern,
    title: NAME_RULE,
    autocomplete: "off",
    autocapitalize: "off",
  });
}

export async function newSession() {
  const fields = field("Name", nameField("name", true), NAME_RULE);
  const text = "A session has its own conversation, variables and workspace.";
  const answers = await ask({ title: "New session", text, fields, agree: "Open" });
  if (answers) go(links.session(answers.name));
}

function row({ name, title, stopped, open_inputs, update_time, taint, private: isPrivate }) {
  const state = stopped ? "Stopped" : open_inputs ? `${number(open_inputs)} open` : "Idle";
  return [
    [h("a", { href: links.session(name) }, title || name), title && h("p.aside", {}, name)],
    state,
    isPrivate ? "Private" : "Shared",
    taint.length ? h("span.tainted", {}, "Tainted") : "Clean",
    when(update_time),
  ];
}

export async function sessionsPage(root, signal) {
  const [list, rows] = [h("div"), []];
  let page_token = "";

  async function showMore() {
    const reply = await insist("ListSessions", { page_token }, signal);
    rows.push(...reply.sessions.map(row));
    page_token = reply.next_page_token;
    more.hidden = !page_token;
    const none = emptyState("No sessions", "A session begins with its first message.");
    fill(
      list,
      rows.length ? table(["Session", "State", "Kind", "Taint", "Last active"], rows) : none,
    );
  }

  const more = moreButton(showMore);
  page(root, header("Sessions", action("New session", newSession)), list, more);
  await showMore();
}

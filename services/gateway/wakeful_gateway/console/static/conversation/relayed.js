// What the agent posted in a shared session from a private one. It answers no input there.

import { insist } from "../api.js";
import { h } from "../dom.js";
import { when } from "../words.js";

/** The `relayed` events after `after_seq`, up to `last`. */
export async function relayedBetween(session, after_seq, last, signal) {
  const found = [];
  while (after_seq < last) {
    const page_size = Math.min(last - after_seq, 1000);
    const { events } = await insist("ListEvents", { session, after_seq, page_size }, signal);
    found.push(...events.filter(({ relayed }) => relayed));
    after_seq = events.at(-1)?.seq ?? last;
  }
  return found;
}

export function relayedCard({ relayed, time }) {
  return h(
    "article.card.relayed",
    { tabindex: -1 },
    h("div.speech", { dir: "auto" }, relayed.text),
    h("footer", {}, h("span", {}, "Posted by the agent from a private session"), when(time)),
  );
}

// One input from the inside: its scratchpad, the requests that the model got, and diagnostics.

import { insist } from "../api.js";
import { drawCard, newCard } from "../conversation/card.js";
import { Live } from "../conversation/live.js";
import { h } from "../dom.js";
import { follow } from "../feed.js";
import { links } from "../links.js";
import { Markdown } from "../markdown.js";
import { header, page } from "../shell/layout.js";
import { oneAtATime } from "../timing.js";
import { sentenceCase, stateOf } from "../words.js";
import { diagnostics } from "./diagnostics.js";
import { requests } from "./requests.js";
import { scratchpad } from "./scratchpad.js";

// A tab is given its element and a signal, and returns what draws the input's events so far.
const TABS = new Map(Object.entries({ scratchpad, requests, diagnostics }));

function tabs(id, current) {
  const tab = (name) =>
    h(
      "a",
      { href: links.input(id, name), "aria-current": name === current && "page" },
      sentenceCase(name),
    );
  return h("nav.tabs", { "aria-label": "Views of this message" }, [...TABS.keys()].map(tab));
}

export async function inputPage(root, signal, input_id, tab) {
  if (!TABS.has(tab)) return location.replace(links.input(input_id));
  const fetchInput = async () => (await insist("GetInput", { input_id }, signal)).input;
  const { session } = await fetchInput();
  const { last_seq, title } = (await insist("GetSession", { session }, signal)).session;
  const [card, content, markdown, live] = [
    newCard(),
    h("div.stack"),
    new Markdown(signal),
    new Live(),
  ];
  const back = h("a.button.quiet", { href: links.session(session) }, `Back to ${title || session}`);
  page(
    root,
    header(sentenceCase(tab), back),
    h("div.subject", {}, card),
    tabs(input_id, tab),
    content,
  );

  const drawTab = TABS.get(tab)(content, signal);
  const events = [];
  let resume_token = "";
  const update = oneAtATime(async () => {
    for (let more = true; more;) {
      const reply = await insist("ListInputEvents", { input_id, resume_token }, signal);
      events.push(...reply.events);
      ({ more, resume_token } = reply);
    }
    const input = await fetchInput();
    await markdown.prepare([input]);
    drawCard(card, input, markdown, { live: stateOf(input) === "running" && live.element });
    drawTab(input, events);
  });

  await update();
  const failed = new AbortController();
  for await (const item of follow(session, last_seq, AbortSignal.any([signal, failed.signal]))) {
    live.take(item);
    if (item.event) update().catch((error) => failed.abort(error));
  }
  throw failed.signal.reason ?? new Error(`Session ${session} was deleted.`);
}

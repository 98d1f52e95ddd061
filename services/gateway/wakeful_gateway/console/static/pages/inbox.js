// Everything that is held, failed or got no reply, in all sessions.

import { call, insist } from "../api.js";
import { drawCard, newCard } from "../conversation/card.js";
import { arrange, h } from "../dom.js";
import { guardApprovals } from "../effects/decision.js";
import { links } from "../links.js";
import { Markdown } from "../markdown.js";
import { action, ask, say } from "../shell/feedback.js";
import { emptyState, header, page } from "../shell/layout.js";
import { onOverview, overview, refreshOverview } from "../shell/overview.js";
import { oneAtATime } from "../timing.js";
import { stateOf } from "../words.js";

const PAGE = 30;

export async function inboxPage(root, signal) {
  const [list, markdown] = [h("div.cards.inbox"), new Markdown(signal)];
  const empty = emptyState(
    "Nothing needs you",
    "Messages that are held, fail or get no reply appear here.",
  );
  let [entries, cards, wanted] = [[], new Map(), PAGE];

  const load = oneAtATime(async () => {
    const found = [];
    let page_token = "";
    do {
      const reply = await insist("ListInbox", { page_token, page_size: PAGE }, signal);
      found.push(...reply.entries);
      page_token = reply.next_page_token;
    } while (page_token && found.length < wanted);
    await markdown.prepare(found.map(({ input }) => input));
    if (`${found.map(({ position }) => position)}` !== `${[...cards.keys()]}`) guardApprovals();
    entries = found;
    cards = new Map(entries.map((entry) => [entry.position, draw(entry)]));
    arrange(list, entries.length ? [...cards.values()] : [empty]);
    more.hidden = !page_token;
    clear.hidden = !entries.length;
  });

  function draw({ position, input }) {
    const card = cards.get(position) ?? newCard();
    const extras = () => [
      h("a", { href: links.session(input.session) }, `Open ${input.session}`),
      stateOf(input) !== "held" && action("Dismiss", () => dismiss({ position }), ".quiet"),
    ];
    // Inputs that shared a turn wait for one call, which the first of them shows.
    const isSame = ({ session, effect }) =>
      session === input.session && effect?.key === input.effect.key;
    const effect = input.effect && entries.find((entry) => isSame(entry.input)).input === input;
    drawCard(card, input, markdown, { extras, effect });
    return card;
  }

  async function dismiss(request) {
    await call("Dismiss", request);
    refreshOverview();
    await load();
  }

  async function dismissAll() {
    const [{ position }] = entries;
    const text =
      "Messages that failed or got no reply leave the inbox, and stay in their sessions. Held ones remain.";
    if (await ask({ title: "Dismiss all?", text, agree: "Dismiss all" }))
      await dismiss({ position, and_earlier: true });
  }

  function showMore() {
    wanted += PAGE;
    return load();
  }

  const more = action("Show more", showMore, ".quiet.earlier");
  const clear = action("Dismiss all", dismissAll, ".quiet");
  more.hidden = clear.hidden = true;
  page(root, header("Inbox", clear), list, more);
  await load();
  let seen = "";
  onOverview(signal, () => {
    const now = JSON.stringify(overview.inbox);
    if (now !== seen)
      load().catch((error) => signal.aborted || say(error.message, { failure: true }));
    seen = now;
  });
}

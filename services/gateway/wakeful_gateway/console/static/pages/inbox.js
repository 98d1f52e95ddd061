// The notices, and everything that is held, failed or got no reply, in all sessions.

import { call, insist } from "../api.js";
import { noticeBody } from "../cases/parts.js";
import { drawCard, newCard } from "../conversation/card.js";
import { arrange, h } from "../dom.js";
import { guardApprovals } from "../effects/decision.js";
import { links } from "../links.js";
import { Markdown } from "../markdown.js";
import { action, ask, say } from "../shell/feedback.js";
import { emptyState, header, page } from "../shell/layout.js";
import { firstItems, moreButton } from "../shell/lists.js";
import { onOverview, overview, refreshOverview, titleOf } from "../shell/overview.js";
import { oneAtATime } from "../timing.js";
import { badge, stateOf, when } from "../words.js";

const PAGE = 30;

function sessionLink(session) {
  return h("a", { href: links.session(session) }, `Open ${titleOf(session)}`);
}

async function dismissNotices(notices) {
  for (const { id } of notices) await call("DismissNotice", { id });
  refreshOverview();
}

function noticeCard(notice) {
  const { text, time, session, input_id } = notice;
  return h(
    "article.card",
    { tabindex: -1 },
    noticeBody(text),
    h(
      "footer",
      {},
      badge("held", "Notice"),
      when(time),
      input_id && h("a", { href: links.input(input_id) }, "Open the message"),
      session && sessionLink(session),
      action("Dismiss", () => dismissNotices([notice]), ".quiet"),
    ),
  );
}

export async function inboxPage(root, signal) {
  const [list, markdown] = [h("div.cards.inbox"), new Markdown(signal)];
  const empty = emptyState(
    "Nothing needs you",
    "Notices, and messages that are held, fail or get no reply, appear here.",
  );
  let [entries, cards, wanted] = [[], new Map(), PAGE];
  let [notices, noticeCards] = [[], new Map()];

  const load = oneAtATime(async () => {
    const fetchPage = (page_token) => insist("ListInbox", { page_token, page_size: PAGE }, signal);
    const { items: found, hasMore } = await firstItems(fetchPage, "entries", wanted);
    await markdown.prepare(found.map(({ input }) => input));
    [entries, notices] = [found, overview.notices];
    noticeCards = new Map(
      notices.map((one) => [one.id, noticeCards.get(one.id) ?? noticeCard(one)]),
    );
    cards = new Map(entries.map((entry) => [entry.position, draw(entry)]));
    const all = [...noticeCards.values(), ...cards.values()];
    const moved =
      all.length !== list.children.length || all.some((card, at) => card !== list.children[at]);
    if (moved) guardApprovals();
    arrange(list, all.length ? all : [empty]);
    more.hidden = !hasMore;
    clear.hidden = !all.length;
  });

  function draw({ position, input }) {
    const card = cards.get(position) ?? newCard();
    const extras = () => [
      sessionLink(input.session),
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
    const [shownNotices, position] = [notices, entries[0]?.position];
    const text =
      "Notices go. Messages that failed or got no reply leave the inbox, and stay in their " +
      "sessions. Held ones remain.";
    if (!(await ask({ title: "Dismiss all?", text, agree: "Dismiss all" }))) return;
    await dismissNotices(shownNotices);
    if (position) await dismiss({ position, and_earlier: true });
  }

  function showMore() {
    wanted += PAGE;
    return load();
  }

  const more = moreButton(showMore);
  const clear = action("Dismiss all", dismissAll, ".quiet");
  clear.hidden = true;
  page(root, header("Inbox", clear), list, more);
  await load();
  let seen = "";
  onOverview(signal, () => {
    const now = JSON.stringify([overview.inbox, overview.notices]);
    if (now !== seen)
      load().catch((error) => signal.aborted || say(error.message, { failure: true }));
    seen = now;
  });
}

// Every case, newest first.

import { call } from "../api.js";
import { h, redraw } from "../dom.js";
import { links } from "../links.js";
import { emptyState, header, page } from "../shell/layout.js";
import { firstItems, keepFresh, moreButton } from "../shell/lists.js";
import { when } from "../words.js";
import { tally, verdictBadge } from "./parts.js";

const PAGE = 30;

function card(one) {
  return h(
    "article.card.panel.case",
    {},
    h(
      "header",
      {},
      h("h2", {}, h("a", { href: links.case(one.id) }, one.title)),
      verdictBadge(one.repairs.at(-1)),
    ),
    h("p", {}, one.standing),
    h("p.aside", {}, `Case ${one.id} · ${tally(one)} · `, when(one.update_time)),
  );
}

export async function casesPage(root, signal) {
  const list = h("div.stack", { tabindex: -1 });
  const none = emptyState(
    "No cases",
    "When something fails, it is counted here. What keeps failing, the agent repairs.",
  );
  let wanted = PAGE;

  async function load() {
    const fetchPage = (page_token) => call("ListCases", { page_token, page_size: PAGE });
    const { items: cases, hasMore } = await firstItems(fetchPage, "cases", wanted);
    redraw(list, cases, () => (cases.length ? cases.map(card) : none));
    more.hidden = !hasMore;
  }

  function showMore() {
    wanted += PAGE;
    return load();
  }

  const more = moreButton(showMore);
  page(root, header("Cases"), list, more);
  await keepFresh(signal, load);
}

// Every case, newest first.

import { call } from "../api.js";
import { h, redraw } from "../dom.js";
import { links } from "../links.js";
import { action } from "../shell/feedback.js";
import { emptyState, header, page } from "../shell/layout.js";
import { when } from "../words.js";
import { keepFresh, tally, verdictBadge } from "./parts.js";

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
    const cases = [];
    let page_token = "";
    do {
      const reply = await call("ListCases", { page_token, page_size: PAGE });
      cases.push(...reply.cases);
      page_token = reply.next_page_token;
    } while (page_token && cases.length < wanted);
    redraw(list, cases, () => (cases.length ? cases.map(card) : none));
    more.hidden = !page_token;
  }

  function showMore() {
    wanted += PAGE;
    return load();
  }

  const more = action("Show more", showMore, ".quiet.earlier");
  more.hidden = true;
  page(root, header("Cases"), list, more);
  await keepFresh(signal, load);
}

// What the views that list things share: paging, and keeping up with the installation.

import { h, redraw } from "../dom.js";
import { oneAtATime } from "../timing.js";
import { withCommands } from "../words.js";
import { action, say } from "./feedback.js";
import { onOverview } from "./overview.js";

/** Hidden until its view knows that there is more. */
export function moreButton(work, label = "Show more") {
  return Object.assign(action(label, work, ".quiet.earlier"), { hidden: true });
}

/** Calls `fetchPage(page_token)` until the replies hold `wanted` items in `field`, or all. */
export async function firstItems(fetchPage, field, wanted) {
  const items = [];
  let page_token = "";
  do {
    const reply = await fetchPage(page_token);
    items.push(...reply[field]);
    page_token = reply.next_page_token;
  } while (page_token && items.length < wanted);
  return { items, hasMore: Boolean(page_token) };
}

/** An outage has its notice above the page, and the next refresh tries again. */
export function refresher(load) {
  const refresh = oneAtATime(load);
  return () => refresh().catch((error) => error.transient || say(error.message, { failure: true }));
}

/** Loads now, and again whenever the overview does. */
export async function keepFresh(signal, load) {
  await load();
  onOverview(signal, refresher(load));
}

/** Keeps `list` showing what `fetchItems` gives, or why it fails. Returns what refreshes it. */
export function keepListed(list, signal, fetchItems, drawItem, none) {
  const refresh = oneAtATime(async () => {
    try {
      const items = await fetchItems();
      redraw(list, items, () => (items.length ? items.map(drawItem) : none));
    } catch ({ message }) {
      redraw(list, message, () => h("p.problem", {}, withCommands(message)));
    }
  });
  onOverview(signal, refresh);
  return refresh;
}

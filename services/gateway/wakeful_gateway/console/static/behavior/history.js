// The active release, who changed it and why, and the way back.

import { call } from "../api.js";
import { arrange, disclosure, field, fill, h, redraw } from "../dom.js";
import { spelledOut } from "../effects/exact.js";
import { links } from "../links.js";
import { action, ask, say } from "../shell/feedback.js";
import { header, page } from "../shell/layout.js";
import { moreButton, refresher } from "../shell/lists.js";
import { onOverview } from "../shell/overview.js";
import { badge, when, withCommands } from "../words.js";
import { fileDiff, receiptOf, shortId } from "./contents.js";

const PAGE = 20;
const HOW_TO_CHANGE =
  "Every session uses the active release from its next turn. To change it, run " +
  "`wakeful behavior checkout DIR`, edit, and run `wakeful behavior publish DIR`.";

export function changes(label, old_id, new_id) {
  const list = h("div.stack");
  async function load() {
    fill(list, h("p.aside", {}, "Comparing…"));
    try {
      fill(list, (await call("DiffReleases", { old_id, new_id })).diffs.map(fileDiff));
    } catch ({ message }) {
      const again = action("Try again", load);
      fill(list, h("div.buttons", {}, h("p.problem", {}, withCommands(message)), again));
    }
  }
  return disclosure(label, () => {
    load();
    return list;
  });
}

/** `active` is what was on show, so a release that came since is never undone unseen. */
async function rollBack(release_id, active) {
  const answers = await ask({
    title: `Roll back to ${shortId(release_id)}?`,
    text:
      `It replaces ${shortId(active.release_id)} in every session, from the next turn. ` +
      "That release stays in the history.",
    fields: [
      changes("What this changes", active.release_id, release_id),
      field("Why", h("input", { name: "summary", autocomplete: "off" })),
    ],
    agree: "Roll back",
    danger: true,
  });
  if (!answers) return;
  await call("RollBackRelease", { release_id, base_epoch: active.epoch, ...answers });
  say(`Release ${shortId(release_id)} is active.`);
}

function entry(activation) {
  const { epoch, release_id, previous_id, author, summary, rollback, time, receipt } = activation;
  const standing = h("div", { tabindex: -1 });
  const element = h(
    "article.card.panel.activation",
    { tabindex: -1, "aria-label": `Epoch ${epoch}` },
    h(
      "header",
      {},
      h("h2", {}, summary ? spelledOut(summary) : `Release ${shortId(release_id)}`),
      standing,
    ),
    h(
      "p.aside",
      {},
      `Epoch ${epoch} · ${rollback ? "rolled back" : "published"} by `,
      spelledOut(author),
      " · ",
      when(time),
    ),
    previous_id && changes("Changes", previous_id, release_id),
    receipt && receiptOf(receipt),
    h("a", { href: links.release(release_id) }, `Files of ${shortId(release_id)}`),
  );
  return { activation, element, standing };
}

export async function behaviorPage(root, signal) {
  const [current, earlier] = [h("div.stack"), h("div.stack")];
  const heading = h("h2", { hidden: true }, "History");
  // By epoch. An entry is made once, so what is unfolded in it stays so.
  const entries = new Map();
  let [active, olderToken] = [null, ""];

  async function fetchPage(page_token, page_size = PAGE) {
    const reply = await call("ListActivations", { page_token, page_size });
    for (const one of reply.activations)
      if (!entries.has(one.epoch)) entries.set(one.epoch, entry(one));
    return reply.next_page_token;
  }

  function standingOf({ epoch, release_id }) {
    if (epoch === active.epoch) return badge("replied", "Active");
    if (release_id === active.release_id) return h("small", {}, "Active again");
    return action("Roll back to this…", () => rollBack(release_id, active).finally(refresh));
  }

  function draw() {
    const ordered = [...entries].sort(([a], [b]) => b - a).map(([, one]) => one);
    active = ordered[0].activation;
    for (const { activation, standing } of ordered)
      redraw(standing, active.epoch, () => standingOf(activation));
    const [first, ...rest] = ordered.map(({ element }) => element);
    arrange(current, [first]);
    arrange(earlier, rest);
    heading.hidden = !rest.length;
    more.hidden = !olderToken;
  }

  const refresh = refresher(async () => {
    // Epochs have no gaps, so the new ones end where they meet those on show.
    let token = await fetchPage("", 1);
    const isWhole = () => entries.size > Math.max(...entries.keys()) - Math.min(...entries.keys());
    while (!isWhole()) token = await fetchPage(token, 1);
    draw();
  });

  async function showMore() {
    olderToken = await fetchPage(olderToken);
    draw();
  }

  const more = moreButton(showMore);
  const lead = h("p.aside", {}, withCommands(HOW_TO_CHANGE));
  page(root, header("Behavior"), current, lead, heading, earlier, more);
  await showMore();
  onOverview(signal, refresh);
}

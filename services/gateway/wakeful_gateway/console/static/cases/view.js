// One case: its plot, and its failures and repairs in order.

import { call } from "../api.js";
import { releaseLink } from "../behavior/contents.js";
import { changes } from "../behavior/history.js";
import { arrange, disclosure, h, redraw } from "../dom.js";
import { spelledOut } from "../effects/exact.js";
import { links } from "../links.js";
import { header, page } from "../shell/layout.js";
import { keepFresh } from "../shell/lists.js";
import { titleOf } from "../shell/overview.js";
import { counted, number, when } from "../words.js";
import { answerButton, tally, verdictBadge } from "./parts.js";
import { plot } from "./plot.js";

const ENDINGS = {
  OUTCOME_UNCHANGED: "The agent decided that nothing should change",
  OUTCOME_DENIED: "You denied the repair",
  OUTCOME_FAILED: "The repair changed nothing",
  OUTCOME_CANCELLED: "The repair was cancelled",
};

function failure({ session, input_id, detail }, kind) {
  const label = kind === "CASE_KIND_REQUEST" ? "You asked in " : "Failure in ";
  const href = input_id ? links.input(input_id) : links.session(session);
  const cause = () => h("pre", { tabindex: 0 }, spelledOut(detail));
  return [
    h("p", {}, label, h("a", { href }, titleOf(session))),
    detail &&
      (detail.includes("\n") ? disclosure("Traceback", cause) : h("p.aside", {}, spelledOut(detail))),
  ];
}

function started({ session, input_id, steps, tokens, cost_micro_usd }) {
  const cost = cost_micro_usd === undefined ? "price unknown" : `$${(cost_micro_usd / 1e6).toFixed(4)}`;
  return [
    h("p", {}, "A repair started in ", h("a", { href: links.input(input_id) }, session)),
    steps > 0 &&
      h("p.aside", {}, `${counted(steps, "step")} · ${number(Number(tokens))} tokens · ${cost}`),
  ];
}

function activated({ account, release_id, parent_id, proof }) {
  return [
    h("p", {}, h("strong", {}, "Release ", releaseLink(release_id), " went live")),
    h("p", {}, spelledOut(account)),
    proof.map((name) => h("p.aside", {}, "Failed before, passes now: ", h("code", {}, name))),
    changes("Changes", parent_id, release_id),
    h("a.aside", { href: links.behavior }, "Roll back on the Behavior page"),
  ];
}

/** Each is `[time, tone, what it shows, how to draw it]`. */
function stepsOf(repair) {
  const { input_id, outcome, account, note, evidence, epoch, steps, assessment } = repair;
  const judged = () => [h("p", {}, verdictBadge(repair)), h("p.aside", {}, evidence)];
  const ended = () => [
    h("p", {}, ENDINGS[outcome]),
    note && h("p", {}, "Your note: ", spelledOut(note)),
    h("p.aside", {}, spelledOut(account)),
  ];
  return [
    input_id && [repair.start_time, "", [input_id, steps], () => started(repair)],
    epoch && [repair.activate_time, "live", epoch, () => activated(repair)],
    repair.assess_time && [repair.assess_time, "", assessment, judged],
    repair.end_time && ENDINGS[outcome] && [repair.end_time, "", outcome, ended],
  ].filter(Boolean);
}

function heading(one) {
  const missed = new Set(one.repairs.flatMap((repair) => repair.missed)).size;
  const offer = `Answer ${counted(missed, "ignored message")}`;
  return [
    h("header", {}, h("h2", {}, one.title), verdictBadge(one.repairs.at(-1))),
    h("p", {}, one.standing),
    h("p.aside", {}, tally(one)),
    missed > 0 && h("div.buttons", {}, answerButton(one.id, offer)),
  ];
}

export async function casePage(root, signal, case_id) {
  const top = h("section.card.panel.case", { tabindex: -1 });
  const [chart, older, list] = [h("div"), h("p.aside"), h("ol.timeline")];
  // An entry is made once, so what is unfolded in it stays so.
  const drawn = new Map();

  function entry([time, tone, shows, draw]) {
    const key = JSON.stringify([time, shows]);
    if (!drawn.has(key)) drawn.set(key, h("li", { "data-tone": tone }, when(time), h("div", {}, draw())));
    return drawn.get(key);
  }

  async function load() {
    const { timeline } = await call("GetCase", { case_id });
    const { case: one, failures } = timeline;
    redraw(top, one, () => heading(one));
    chart.hidden = one.kind === "CASE_KIND_REQUEST";
    redraw(chart, [one, timeline.bars], () => plot(timeline));
    older.hidden = failures.length === one.failure_count;
    older.textContent = `Only the latest ${failures.length} failures are listed.`;
    const entries = [
      ...failures.map((each) => [each.time, "bad", [each.session, each.seq], () => failure(each, one.kind)]),
      ...one.repairs.flatMap(stepsOf),
    ];
    arrange(list, entries.sort(([a], [b]) => new Date(a) - new Date(b)).map(entry));
  }

  const back = h("a.button.quiet", { href: links.cases }, "All cases");
  page(root, header(`Case ${case_id}`, back), top, chart, h("h2", {}, "Timeline"), older, list);
  await keepFresh(signal, load);
}

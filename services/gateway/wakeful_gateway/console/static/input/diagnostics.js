// An input's identity, trace, attempts, effects, receipts, usage and raw events.

import { releaseLink } from "../behavior/contents.js";
import { flagOf, heedOf } from "../conversation/attention.js";
import { disclosure, facts, fill, h, redraw, table } from "../dom.js";
import { basisOf, classOf } from "../effects/call.js";
import { kindOf } from "../feed.js";
import { onOverview, settingsOf } from "../shell/overview.js";
import { duration, number, sentenceCase, stateBadge, when } from "../words.js";
import { isSummary } from "./compaction.js";

const TOKENS = ["input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens"];

function identity(input) {
  const template = settingsOf("gateway")["gateway.trace_url"];
  const trace = h("code", {}, input.trace_id);
  const link = {
    href: template?.replaceAll("{trace_id}", input.trace_id),
    target: "_blank",
    rel: "noreferrer",
  };
  return facts([
    ["Input", h("code", {}, input.id)],
    ["Request id", h("code", {}, input.request_id)],
    ["Source", input.source],
    ["Sender", input.sender],
    ["Trace", input.trace_id ? h("a", link, trace) : "None was recorded."],
  ]);
}

function attentionFacts(input) {
  const { attention, origin } = input;
  const { reason, release_id, fault } = attention;
  const pairs = [
    ["Author", origin?.author && [h("bdi", {}, origin.author), origin.from_bot && " (a bot)"]],
    ["Message id", origin?.message_id && h("code", {}, origin.message_id)],
    ["Decision", heedOf(attention)],
    ["Reason", reason],
    ["Release", release_id && releaseLink(release_id)],
    ["Fault", fault && [fault.kind, fault.error_type && ` (${fault.error_type})`]],
    ["Flag", flagOf(input)],
  ];
  return [h("h2", {}, "Attention"), facts(pairs.filter(([, value]) => value))];
}

function attempts(input) {
  const row = (attempt) => [
    `${attempt.number}`,
    stateBadge(attempt),
    attempt.reason,
    attempt.detail,
  ];
  return table(["Attempt", "State", "Reason", "Detail"], input.attempts.map(row));
}

function receipts(events) {
  const calls = [];
  for (const event of events) {
    const answer = event.model_responded ?? event.model_failed;
    if (event.model_requested) calls.push({ ...event.model_requested });
    else if (answer && calls.length)
      Object.assign(calls.at(-1), { usage: answer.usage, end: event });
  }
  const rows = calls.map(({ step, purpose, fingerprint, usage, end }) => [
    isSummary({ purpose }) ? "Summary" : `${step}`,
    h("code", { title: fingerprint }, fingerprint.slice(0, 12)),
    end?.model_failed?.reason ?? end?.diagnostics?.response_model,
    end && duration(end),
    ...TOKENS.map((kind) => usage && number(usage[kind])),
  ]);
  const totals = TOKENS.map((kind) =>
    number(calls.reduce((sum, { usage }) => sum + (usage?.[kind] ?? 0), 0)),
  );
  const headings = ["Step", "Receipt", "Answer", "Time", "Tokens in", "Cached", "Out", "Reasoning"];
  return table(headings, [...rows, ["Total", "", "", "", ...totals]]);
}

function ledger(events) {
  const effects = new Map();
  for (const { effect_held, effect_started, effect_decided, effect_finished } of events) {
    const { effect } = effect_held ?? effect_started ?? {};
    if (effect) effects.set(effect.key, { effect, latest: effect_held ? "held" : "started" });
    const { key, verdict, status } = effect_decided ?? effect_finished ?? {};
    if (effects.has(key))
      effects.get(key).latest = (verdict ?? status).replace(/^(VERDICT|EFFECT_STATUS)_/, "");
  }
  const rows = [...effects.values()].map(({ effect, latest }) => [
    effect.key,
    h("code", {}, effect.proposal.tool),
    sentenceCase(classOf(effect.proposal)),
    basisOf(effect),
    sentenceCase(latest),
  ]);
  const headings = ["Key", "Tool", "Class", "Basis", "Outcome"];
  return rows.length > 0 && [h("h2", {}, "Effects"), table(headings, rows)];
}

function rawEvent(event) {
  const summary = [
    h("span.seq", {}, `${event.seq}`),
    h("code", {}, kindOf(event)),
    when(event.time),
  ];
  return disclosure(summary, () => h("pre", {}, JSON.stringify(event, null, 2)));
}

export function diagnostics(element, signal) {
  const [about, tables, raw] = [h("div"), h("div.stack"), h("div.events")];
  fill(element, about, tables, h("h2", {}, "Raw events"), raw);
  let latest;
  const drawAbout = () => latest && redraw(about, settingsOf("gateway"), () => identity(latest));
  onOverview(signal, drawAbout);
  return (input, events) => {
    latest = input;
    drawAbout();
    fill(
      tables,
      input.attention && attentionFacts(input),
      h("h2", {}, "Attempts"),
      attempts(input),
      ledger(events),
      h("h2", {}, "Receipts and usage"),
      receipts(events),
    );
    for (const event of events.slice(raw.children.length)) raw.append(rawEvent(event));
  };
}

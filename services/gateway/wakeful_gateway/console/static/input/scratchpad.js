// What the model thought and ran, step by step. None of it is a reply, so all of it is plain text.

import { releaseLink } from "../behavior/contents.js";
import { flagOf, grounds, heedOf } from "../conversation/attention.js";
import { disclosure, h, redraw } from "../dom.js";
import { basisOf, exactCall } from "../effects/call.js";
import { spelledOut } from "../effects/exact.js";
import { kindOf } from "../feed.js";
import { duration, sentenceCase, stateBadge, when } from "../words.js";
import { compactionOf, isSummary } from "./compaction.js";

export function block(label, text, style = "") {
  return text && h(`div.block${style}`, {}, h("small", {}, label), h("pre", {}, text));
}

/** A call's arguments are the model's, and may be anything. */
export function codeOf(callArguments) {
  try {
    const { code } = JSON.parse(callArguments);
    return typeof code === "string" ? code : callArguments;
  } catch {
    return callArguments;
  }
}

function reasoningOf({ extras_json }) {
  const extras = JSON.parse(extras_json || "{}");
  const { reasoning_content, reasoning, reasoning_details, blocks = [] } = extras;
  const parts = [reasoning_details ?? []].flat().map((part) => part?.text ?? part?.summary ?? "");
  for (const { thinking = "", summary = [] } of blocks)
    parts.push(thinking, ...summary.map(({ text }) => text));
  return [reasoning_content, reasoning, parts.join("")].find(
    (text) => text && typeof text === "string",
  );
}

function effectOf({ effect }) {
  const line = [`Effect · ${basisOf(effect)} · `, spelledOut(effect.proposal.summary)];
  return disclosure(line, () => exactCall(effect));
}

function effectResult({ status, error, told }, event) {
  const ending = status.replace("EFFECT_STATUS_", "").toLowerCase();
  const label = `Effect ${ending} · ${duration(event)}`;
  return block(label, told || error, error ? ".wrong" : "") || h("p.aside", {}, label);
}

function verdictOf({ verdict, note }) {
  const label = `Your verdict · ${sentenceCase(verdict.replace("VERDICT_", ""))}`;
  return block(label, note, ".prose") || h("p.aside", {}, label);
}

/** From the input, since a decision to wake, and a flag, lie outside the events of its turns. */
function attentionOf(input) {
  const { attention } = input;
  return [
    h("p.aside.grounds", {}, h("span", {}, `Attention · ${heedOf(attention)}`), grounds(attention)),
    block("The hook's fault", attention.fault?.detail, ".wrong"),
    flagOf(input) && h("p.aside", {}, flagOf(input)),
  ];
}

const SHOWN = {
  relayed: ({ text }) => block("Posted from a private session", text, ".prose.spoken"),
  setup_changed: ({ release_id }) =>
    release_id && h("p.aside", {}, "Runs on release ", releaseLink(release_id)),
  model_requested: (receipt, event) =>
    h("h2.step", {}, isSummary(receipt) ? "Summary" : `Step ${receipt.step}`, when(event.time)),
  model_responded: ({ message }) => [
    block("Reasoning", reasoningOf(message), ".prose"),
    block("Plain text, not sent", message.text, ".prose"),
    ...message.calls.map((call) => block("Cell", codeOf(call.arguments))),
  ],
  model_failed: ({ detail }) => block("The request failed", detail, ".prose.wrong"),
  spoke: ({ text, files }) => {
    const lines = [text, ...files.map(({ name }) => `File: ${name}`)];
    return block("Sent", lines.join("\n").trim(), ".prose.spoken");
  },
  effect_started: effectOf,
  effect_held: effectOf,
  effect_decided: verdictOf,
  effect_finished: effectResult,
  noted: ({ text }) => block("Note to the model", text, ".prose"),
  recovered: () => h("p.aside", {}, "Another worker took up the turn."),
  compacted: compactionOf,
  trimmed: compactionOf,
  cell_finished: ({ status, text }, event) => {
    const ending = sentenceCase(status.replace("CELL_STATUS_", ""));
    const ok = status === "CELL_STATUS_OK";
    return block(
      `${ok ? "Result" : ending} · ${duration(event)}`,
      text || "(no output)",
      ok || status === "CELL_STATUS_HELD" ? "" : ".wrong",
    );
  },
};

function change(of) {
  return h("p.aside", {}, stateBadge(of), h("span", {}, of.detail));
}

export function scratchpad(element) {
  const attention = h("div.stack");
  let drawn = 0;
  return (input, events) => {
    for (const event of events.slice(drawn)) {
      const kind = kindOf(event);
      if (kind === "attention_decided") continue;
      // Its compaction shows it.
      if (kind === "model_responded" && isSummary(event[kind])) continue;
      const own = event.changes.filter(({ input_id }) => input_id === input.id);
      element.append(
        ...[SHOWN[kind]?.(event[kind], event), own.map(change)].flat().filter(Boolean),
      );
    }
    drawn = events.length;
    if (!input.attention) return;
    redraw(attention, input.flag, () => attentionOf(input));
    if (!attention.isConnected) element.firstElementChild.after(attention);
  };
}

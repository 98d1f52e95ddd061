// One input: its text, the speech that followed, its state, and what can be done about it.

import { h, redraw } from "../dom.js";
import { decision, guardApprovals } from "../effects/decision.js";
import { shownFiles } from "../files/shown.js";
import { links } from "../links.js";
import { badge, stateBadge, stateOf, toneOf, when, withCommands } from "../words.js";
import { byline, hookFault, ignoredFooter, isOutsiders, wakeLine } from "./attention.js";
import { remedies } from "./remedies.js";

export function speechOf(input) {
  return input.attempts.flatMap((attempt) => attempt.speech);
}

export function newCard() {
  return h("article.card", { tabindex: -1 });
}

// For each card, its message and speech by event. They never change, and their images load once.
const said = new WeakMap();

/**
 * `speech`, `unsent` and `effect` narrow what it shows, for inputs that shared a turn. `live` is an
 * element that shows progress, and `extras` makes more for its footer.
 */
export function drawCard(card, input, markdown, options = {}) {
  const { speech = speechOf(input), unsent = input.unsent, effect = input.effect } = options;
  const { live, extras } = options;
  const parts = said.get(card) ?? said.set(card, new Map()).get(card);

  function part(selector, { seq, text, files }, heading) {
    if (!parts.has(seq)) {
      const shown = shownFiles(input.session, files, markdown.signal);
      parts.set(seq, h(selector, {}, heading, text && markdown.show(text), shown));
    }
    return parts.get(seq);
  }

  card.dataset.state = toneOf(input);
  const versions = input.attempts.map((attempt) => attempt.changed_seq);
  const wasAsking = card.querySelector(".approves");
  const shows = [unsent, effect, live].map(Boolean);
  const marks = [input.attention, input.flag, input.delivery_fault];
  const ignored = input.reason === "ignored";
  redraw(card, [versions, speech.map(({ seq }) => seq), shows, marks], () => [
    isOutsiders(input)
      ? part("div.message.outsider", input, byline(input))
      : part("div.message", input),
    input.attention && !ignored && wakeLine(input),
    input.attention?.fault && hookFault(input.attention.fault),
    speech.map((one) => part("div.speech", one)),
    input.delivery_fault && undelivered(input),
    ignored
      ? ignoredFooter(input)
      : [
          input.reason ? outcome(input, unsent, effect) : unsentProse(input, unsent),
          live,
          footer(input, speech, extras?.()),
        ],
  ]);
  // Another card's call may move into its place.
  if (wasAsking?.isConnected === false) guardApprovals();
}

function undelivered({ delivery_fault }) {
  const cause = h("span", {}, withCommands(delivery_fault));
  const line = h("p", {}, badge("failed", "Not delivered"), cause);
  return h("div.outcome", { "data-tone": "failed" }, line);
}

/** It stands out only in place of a reply, and never argues for a call that is being judged. */
function unsentProse(input, text) {
  if (!text) return null;
  const [label, prose] = ["Unsent text from the model", h("p", { dir: "auto" }, text)];
  return input.speech.length || input.effect
    ? h("details.unsent", {}, h("summary", {}, label), prose)
    : h("div.unsent", {}, h("small", {}, label), prose);
}

/** A held call's summary is the model's text, and is shown with the call. */
function causeOf({ detail, effect }) {
  return withCommands(effect ? detail.replace(`: ${effect.proposal.summary}`, ".") : detail);
}

function outcome(input, unsent, effect) {
  return h(
    "div.outcome",
    { "data-tone": toneOf(input) },
    h("p", {}, stateBadge(input), h("span", {}, causeOf(input))),
    input.effect && !effect && h("p", {}, "The call is shown with another message of its turn."),
    unsentProse(input, unsent),
    effect ? decision(input, remedies(input)) : h("div.buttons", {}, remedies(input)),
  );
}

function footer(input, speech, extras) {
  const tries = input.attempts.length;
  return h(
    "footer",
    {},
    !input.reason && [stateBadge(input), input.detail && h("span", {}, withCommands(input.detail))],
    stateOf(input) === "replied" &&
      !speech.length &&
      h("span", {}, "together with a later message"),
    when(input.admit_time),
    tries > 1 && h("span", {}, `attempt ${tries}`),
    h("a", { href: links.input(input.id) }, "Scratchpad"),
    h("a.wide-only", { href: links.input(input.id, "diagnostics") }, "Diagnostics"),
    extras,
    !input.reason && remedies(input),
  );
}

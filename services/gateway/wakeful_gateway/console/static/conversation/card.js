// One input: its text, the speech that followed, its state, and what can be done about it.

import { h, redraw } from "../dom.js";
import { links } from "../links.js";
import { stateBadge, stateOf, when, withCommands } from "../words.js";
import { remedies } from "./remedies.js";

export function speechOf(input) {
  return input.attempts.flatMap((attempt) => attempt.speech);
}

export function newCard() {
  return h("article.card", { tabindex: -1 });
}

/**
 * `speech` and `unsent` narrow what it shows, for inputs that shared a turn. `live` is an element
 * that shows progress, and `extras` makes more for its footer.
 */
export function drawCard(card, input, markdown, options = {}) {
  const { speech = speechOf(input), unsent = input.unsent, live, extras } = options;
  card.dataset.state = stateOf(input);
  const versions = input.attempts.map((attempt) => attempt.changed_seq);
  redraw(card, [versions, speech.map(({ seq }) => seq), Boolean(unsent), Boolean(live)], () => [
    h("div.message", {}, origin(input), markdown.show(input.text)),
    speech.map(({ text }) => h("div.speech", {}, markdown.show(text))),
    input.reason ? outcome(input, unsent) : unsentProse(unsent),
    live,
    footer(input, speech, extras?.()),
  ]);
}

function origin({ source }) {
  return source !== "operator" && h("small", {}, `From ${source} · untrusted`);
}

function unsentProse(text) {
  const label = h("small", {}, "Unsent text from the model");
  return text && h("div.unsent", {}, label, h("p", { dir: "auto" }, text));
}

function outcome(input, unsent) {
  const cause = h("p", {}, stateBadge(input), h("span", {}, withCommands(input.detail)));
  const tone = input.reason === "cancelled" ? "cancelled" : stateOf(input);
  return h(
    "div.outcome",
    { "data-tone": tone },
    cause,
    unsentProse(unsent),
    h("div.buttons", {}, remedies(input)),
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

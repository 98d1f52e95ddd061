// The operator's word on a held effect. Each control is bound to the call that was on show.

import { call } from "../api.js";
import { field, h } from "../dom.js";
import { action, ask } from "../shell/feedback.js";
import { refreshOverview } from "../shell/overview.js";
import { classOf, exactCall } from "./call.js";
import { spelledOut } from "./exact.js";

const GUARD_MILLISECONDS = 1000;
let guard;

/** When calls appear or move, a click that is already on its way must approve none of them. */
export function guardApprovals() {
  const disable = (disabled) => {
    for (const button of document.querySelectorAll(".approves")) button.ariaDisabled = disabled;
  };
  disable(true);
  clearTimeout(guard);
  guard = setTimeout(disable, GUARD_MILLISECONDS, null);
}

function decide(method, { id, effect }, request) {
  return call(method, { input_id: id, effect_key: effect.key, ...request }).finally(
    refreshOverview,
  );
}

/** Asks for a note to the model, then decides. */
function withNote(input, method, request, { agree, title, text }, style) {
  async function work() {
    const fields = [
      h("p.address", {}, spelledOut(input.effect.proposal.summary)),
      field("Note to the model", h("input", { name: "note", autocomplete: "off" }), "Optional."),
    ];
    const answers = await ask({ title, text, fields, agree });
    if (answers) await decide(method, input, { ...request, ...answers });
  }
  return action(agree, work, style);
}

function offer(name, label, hint) {
  const box = h("input", { type: "checkbox", name });
  return h("label.check", {}, box, h("span", {}, label, h("small", {}, hint)));
}

function offersFor(proposal) {
  const unlisted = proposal.destinations.filter(({ listed }) => !listed);
  const hosts = [...new Set(unlisted.map(({ host }) => host))].join(", ");
  return [
    hosts &&
      offer(
        "list_hosts",
        ["Also list ", spelledOut(hosts)],
        "Any session may then send data there in a URL, even when tainted.",
      ),
    classOf(proposal) === "irreversible" &&
      !proposal.granted &&
      offer(
        "grant_tool",
        ["Also grant ", spelledOut(proposal.tool)],
        "Any call to it then runs unasked. A grant counts only in clean, private sessions.",
      ),
  ].filter(Boolean);
}

function approval(input) {
  const offers = offersFor(input.effect.proposal);
  const taken = () => offers.map(({ control }) => [control.name, control.checked]);
  const approve = action(
    "Approve",
    () => decide("Approve", input, Object.fromEntries(taken())),
    ".primary.approves",
  );
  approve.ariaDisabled = true;
  guardApprovals();
  const question = {
    agree: "Deny",
    title: "Deny this call?",
    text: "The model is told, and goes on.",
  };
  return { offers, buttons: [approve, withNote(input, "Deny", {}, question)] };
}

function resolution(input) {
  const text = "The model is told, and goes on. The call is not made again.";
  const answer = (happened, agree, title) =>
    withNote(input, "Resolve", { happened }, { agree, title, text });
  return {
    buttons: [
      answer(true, "It happened", "Did this happen?"),
      answer(false, "It did not happen", "Is it certain that this did not happen?"),
    ],
  };
}

/** The held call, and what can be said about it. `others` are more buttons. */
export function decision(input, others) {
  const { offers, buttons } = input.reason === "approval" ? approval(input) : resolution(input);
  // So the keyboard's place does not pass from one call's button to the next call's.
  for (const button of buttons) button.value = input.effect.key;
  return [exactCall(input.effect), offers, h("div.buttons", {}, buttons, others)];
}

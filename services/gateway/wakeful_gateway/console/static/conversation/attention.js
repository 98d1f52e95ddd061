// Who wrote an input that is not the operator's, whether it woke the agent, and the operator's flag.

import { call } from "../api.js";
import { releaseLink } from "../behavior/contents.js";
import { disclosure, h } from "../dom.js";
import { links } from "../links.js";
import { action } from "../shell/feedback.js";
import { stateBadge, when } from "../words.js";
import { remedies } from "./remedies.js";

const HEEDS = {
  HEED_DIRECTED: "Woke as directed",
  HEED_AMBIENT: "Woke as ambient",
  HEED_IGNORE: "Ignored",
};
const FLAGS = {
  FLAG_SHOULD_WAKE: "Flagged: should have woken the agent",
  FLAG_SHOULD_IGNORE: "Flagged: should have been ignored",
};
const FAULTS = {
  raised: "The attention hook raised",
  hung: "The attention hook took too long",
  nonsense: "The attention hook returned no decision",
  unavailable: "The attention hook could not be asked",
};

export const isOutsiders = ({ source }) => source !== "operator";
export const heedOf = ({ heed }) => HEEDS[heed];
export const flagOf = ({ flag }) => FLAGS[flag];

/** Authors choose their own names, so the source stands apart from the name. */
export function byline({ source, sender, origin }) {
  if (sender === "wakeful") return h("p.byline", {}, h("small", {}, `From ${source}`));
  return h(
    "p.byline",
    {},
    origin?.author && h("bdi", {}, origin.author),
    h("small", {}, origin?.from_bot && "Bot · ", `From ${source} · untrusted`),
  );
}

export function grounds({ reason, release_id }) {
  return [
    reason && h("bdi.reason", {}, reason),
    release_id && h("span", {}, "release ", releaseLink(release_id)),
  ];
}

export function hookFault({ kind, error_type, detail }) {
  const what = [FAULTS[kind], kind === "raised" && error_type].filter(Boolean).join(" ");
  const told = detail ? disclosure(what, () => h("pre", { tabindex: 0 }, detail)) : what;
  return h("div.fault", {}, told);
}

/** The card changes when the flag's event arrives, as it does in every other tab. */
function flagButton(input) {
  const ignored = input.attention.heed === "HEED_IGNORE";
  const [label, flag] = flagOf(input)
    ? ["Withdraw flag", "FLAG_UNSPECIFIED"]
    : ["Flag as wrong", ignored ? "FLAG_SHOULD_WAKE" : "FLAG_SHOULD_IGNORE"];
  return action(label, () => call("FlagInput", { input_id: input.id, flag }), ".quiet");
}

function flagging(input, ...controls) {
  return [
    flagOf(input) && h("span.flagged", {}, flagOf(input)),
    h("div.buttons", {}, flagButton(input), controls),
  ];
}

/** For a message that woke the agent, or that the operator had it answer. */
export function wakeLine(input) {
  const { attention } = input;
  const heed = attention.heed === "HEED_IGNORE" ? "Ignored at first" : heedOf(attention);
  return h("footer.attention", {}, h("span", {}, heed), grounds(attention), flagging(input));
}

/** All that there is to say of an ignored message, which is routine. */
export function ignoredFooter(input) {
  const diagnostics = { href: links.input(input.id, "diagnostics"), title: "Diagnostics" };
  return h(
    "footer",
    {},
    stateBadge(input),
    grounds(input.attention),
    h("a", diagnostics, when(input.admit_time)),
    flagging(input, remedies(input)),
  );
}

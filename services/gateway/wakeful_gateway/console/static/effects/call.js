// An effect's exact call, and the taint that its session had.

import { disclosure, facts, h } from "../dom.js";
import { number, sentenceCase } from "../words.js";
import { indented, spelledOut } from "./exact.js";
import { reviewed } from "./review.js";

const LONGEST_UNSCROLLED = 1500;

export function classOf({ effect_class }) {
  return effect_class.replace("EFFECT_CLASS_", "").toLowerCase();
}

export function basisOf({ basis }) {
  return sentenceCase(basis.replace("BASIS_", ""));
}

export function taintSources(taint) {
  return h(
    "ul.sources",
    {},
    taint.map((source) => h("li", {}, h("code", {}, spelledOut(source)))),
  );
}

function destination({ url, host, listed }) {
  const standing = h("small", {}, listed ? " · listed" : " · not listed");
  return h(
    "div",
    {},
    h("strong", {}, spelledOut(host)),
    standing,
    h("div.address", {}, spelledOut(url)),
  );
}

function aimOf({ target, label }) {
  if (label != null) return `whatever then reads ${JSON.stringify(label)}`;
  if (!target) return "the screen";
  const [text, beside] = [target.text?.start, target.beside?.start];
  const parts = [
    target.kind,
    text ? JSON.stringify(text) : target.name,
    ...target.state.filter((flag) => flag.endsWith("checked")).map((flag) => `(${flag})`),
    beside && beside !== text && `beside ${JSON.stringify(beside)}`,
  ];
  return parts.filter(Boolean).join(" ");
}

/** A stored action is told by its fields. */
function phoneAction(step) {
  const { text, direction, name, package: app } = step.action;
  const aim = `${aimOf(step)} in ${step.app}`;
  const item = (verb, rest) => h("li", {}, h("strong", {}, verb), " ", spelledOut(rest));
  if (app) return item("Launch", app);
  if (text) return item("Type", `${JSON.stringify(text)} into ${aim}`);
  if (direction) return item("Swipe", `${direction} on ${aim}`);
  return name ? item("Press", `${name} on ${aim}`) : item("Tap", aim);
}

/** A summary is cut to one line, so a batch on the phone is listed from its arguments. */
function whatItDoes({ tool, summary, arguments_json, review }) {
  if (review) return { line: summary, list: reviewed(review) };
  const { serial, steps } = tool.startsWith("device.") ? JSON.parse(arguments_json) : {};
  if (!steps) return { line: summary };
  return { line: `On ${serial}:`, list: h("ol", {}, steps.map(phoneAction)) };
}

export function exactCall({ proposal, taint }) {
  const { tool, destinations, arguments_json } = proposal;
  const { line, list } = whatItDoes(proposal);
  const { length } = arguments_json;
  const scrolls = length > LONGEST_UNSCROLLED;
  const label = scrolls
    ? `Arguments · scroll to read all ${number(length)} characters`
    : "Arguments";
  const whole = () => h("pre", { tabindex: scrolls && 0 }, spelledOut(indented(arguments_json)));
  const about = [
    ["Tool", [h("code", {}, spelledOut(tool)), h("small", {}, ` · ${classOf(proposal)}`)]],
    destinations.length && ["Contacts", destinations.map(destination)],
    ["Taint", taint.length ? taintSources(taint) : "None: it had read no outside content."],
  ];
  return h(
    "div.call",
    {},
    h("p.summary", {}, spelledOut(line)),
    list,
    facts(about.filter(Boolean)),
    list ? disclosure(label, whole) : h("div", {}, h("small", {}, label), whole()),
  );
}

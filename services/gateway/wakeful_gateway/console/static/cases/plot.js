// A case's failures over time, with a line where each repair went live.

import { h } from "../dom.js";
import { counted, number } from "../words.js";

const SPANS = [
  [86_400, "day"],
  [3600, "hour"],
  [60, "minute"],
  [1, "second"],
];
const moment = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short" });

/** The page's policy forbids a `style` attribute, but not the property. */
function at(element, share) {
  element.style.setProperty("--share", `${Math.min(Math.max(share, 0), 1) * 100}%`);
  return element;
}

export function plot({ case: one, bars, bar_seconds }) {
  const start = new Date(bars[0].start_time);
  const length = bars.length * bar_seconds * 1000;
  const most = Math.max(1, ...bars.map(({ failures }) => failures));
  const columns = bars.map(({ start_time, failures }) => {
    const title = `${counted(failures, "failure")} from ${moment.format(new Date(start_time))}`;
    return at(h("span.bar", { title }), failures / most);
  });
  const repaired = one.repairs.filter(({ activate_time }) => activate_time);
  const marks = repaired.map(({ activate_time }) =>
    at(h("span.mark"), (new Date(activate_time) - start) / length),
  );
  const [size, unit] = SPANS.find(([seconds]) => seconds <= bar_seconds);
  const scale = `Failures per ${counted(bar_seconds / size, unit).replace(/^1 /, "")}`;
  const after = repaired.at(-1)?.failures_since;
  const summary = repaired.length
    ? `${number(one.failure_count - after)} before the repair, ${number(after)} after`
    : `${number(one.failure_count)} in all`;
  return h(
    "figure.panel.plot",
    {},
    h("figcaption", {}, h("h2", {}, scale), h("small", {}, summary)),
    h(
      "div.bars",
      { role: "img", "aria-label": `${scale}: ${summary}` },
      h("small.most", {}, number(most)),
      columns,
      marks,
    ),
    h(
      "div.axis",
      {},
      h("small", {}, moment.format(start)),
      marks.length > 0 && h("small.key", {}, "Repair went live"),
      h("small", {}, "Now"),
    ),
  );
}

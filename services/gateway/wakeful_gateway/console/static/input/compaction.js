// What left the model's context, and what took its place.

import { disclosure, h } from "../dom.js";
import { number } from "../words.js";

const CAUSES = {
  COMPACTION_CAUSE_FULL: "The context was full",
  COMPACTION_CAUSE_TOO_LONG: "The provider found the request too long",
  COMPACTION_CAUSE_IMAGES: "The provider refused the images",
};

export function isSummary({ purpose }) {
  return purpose === "PURPOSE_SUMMARY";
}

export function compactionOf({ dropped_messages, compaction }) {
  if (!compaction) return null;
  const { cause, strategy, dropped_tokens, summary, fallback, evicted, taint } = compaction;
  const left = `${number(dropped_messages)} messages, about ${number(dropped_tokens)} tokens`;
  const isRecord = strategy === "STRATEGY_STATE";
  const text = () => (isRecord ? JSON.stringify(JSON.parse(summary), null, 2) : summary);
  const name = `The ${isRecord ? "record" : "summary"} in their place`;
  return [
    h("p.aside", {}, `${CAUSES[cause]}, so ${left}, left it.`),
    fallback && h("p.aside", {}, `They were truncated, as no summary came. ${fallback}`),
    summary &&
      disclosure(taint.length ? `${name} · may quote ${taint.join(", ")}` : name, () =>
        h("pre", {}, text()),
      ),
    evicted.length > 0 && h("p.aside", {}, `The record was full, and lost ${evicted.join(", ")}.`),
  ].filter(Boolean);
}

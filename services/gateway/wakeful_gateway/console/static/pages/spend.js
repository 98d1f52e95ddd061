// What requests to models have used: today against the caps, a bar for each day, and sums.

import { insist } from "../api.js";
import { disclosure, h, redraw, table } from "../dom.js";
import { links } from "../links.js";
import { emptyState, header, page } from "../shell/layout.js";
import { pause } from "../timing.js";
import { number, sentenceCase } from "../words.js";

const REFRESH_SECONDS = 10;

const compact = new Intl.NumberFormat(undefined, { notation: "compact" }).format;
const dayName = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  timeZone: "UTC",
});

function dollars(usd) {
  const digits = usd > 0 && usd < 0.01 ? 4 : 2;
  const places = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return `$${usd.toLocaleString("en-US", places)}`;
}

function cost({ usd, unpriced }) {
  if (!unpriced) return dollars(usd);
  return usd ? `${dollars(usd)} + no price` : "No price";
}

const UNITS = [
  { label: "Cost", key: "usd", cap: "daily_usd", words: dollars },
  { label: "Tokens", key: "tokens", cap: "daily_tokens", words: compact },
];

function gauge(spend, { label, key, cap, words }) {
  const [used, most] = [Number(spend.today[key]), Number(spend[cap])];
  return h(
    "div.figure",
    {},
    h("strong", {}, words(used)),
    h("small", {}, `${label} today, of ${words(most)}`),
    h("progress", { value: used, max: most || 1, "aria-label": `${label} today` }),
  );
}

/** The scale fits the days, so the cap's line shows only once one comes near it. */
function chart(spend, { label, key, cap, words }) {
  const [values, most] = [spend.days.map((day) => Number(day[key])), Number(spend[cap])];
  const highest = Math.max(...values);
  if (!highest) return null;
  const nearCap = highest >= most / 2;
  const top = nearCap ? Math.max(highest, most) : highest;
  const sized = (element, value) => {
    element.style.height = `${(100 * value) / top}%`;
    return element;
  };
  const names = spend.days.map((day) => dayName.format(new Date(day.name)));
  const bars = values.map((value, index) => {
    const title = `${names[index]}: ${words(value)}`;
    return h("div.day", { title }, value > 0 && sized(h("div.bar"), value));
  });
  const [height, caption] = nearCap ? [most, `Cap ${words(most)}`] : [highest, words(highest)];
  const level = sized(h("div.level", {}, h("small", {}, caption)), height);
  const about = `${label} by day. The highest was ${words(highest)}.`;
  return h(
    "section.panel",
    {},
    h("h2", {}, `${label} by day`),
    h("div.chart", { role: "img", "aria-label": about }, level, bars),
    h("div.axis", {}, h("small", {}, names[0]), h("small", {}, names.at(-1))),
  );
}

function sums(heading, rows, nameOf = (name) => name) {
  const cells = rows.map((sum) => [
    sum.name ? nameOf(sum.name) : "Other",
    cost(sum),
    ...[sum.requests, sum.failed + sum.cancelled + sum.lost].map((count) => number(count)),
    ...[sum.tokens, sum.cached_tokens].map((count) => compact(count)),
  ]);
  const headings = [heading, "Cost", "Requests", "Failed", "Tokens", "Cached"];
  return h("div.sums", {}, table(headings, cells));
}

function remarks({ held_inputs, total, turn_usd }) {
  const held = `${number(held_inputs)} held until midnight UTC, or until you raise the cap.`;
  const unpriced = `Requests with no price count in tokens alone: ${number(total.unpriced)}.`;
  const terms = `Days are UTC. One turn may use ${dollars(turn_usd)}. `;
  return [
    held_inputs > 0 && h("p.problem", {}, held),
    h("p.aside", {}, terms, total.unpriced > 0 && unpriced),
  ];
}

function report(spend) {
  const today = [h("div.figures", {}, UNITS.map((unit) => gauge(spend, unit))), remarks(spend)];
  if (!spend.total.requests) return [today, emptyState("No requests", "None in the last 30 days.")];
  return [
    today,
    UNITS.map((unit) => chart(spend, unit)),
    sums("Model", spend.models),
    sums("Purpose", spend.purposes, sentenceCase),
    sums("Session", spend.sessions, (name) => h("a", { href: links.session(name) }, name)),
    disclosure("Each day", () => sums("Day", spend.days.toReversed())),
  ];
}

export async function spendPage(root, signal) {
  const shown = h("div.stack.spend");
  page(root, header("Spend"), shown);
  while (!signal.aborted) {
    const { spend } = await insist("GetSpend", {}, signal);
    redraw(shown, spend, () => report(spend));
    await pause(REFRESH_SECONDS);
  }
}

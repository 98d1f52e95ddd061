// States, times and numbers as a person reads them.

import { h } from "./dom.js";

/** `INPUT_STATE_NO_REPLY` is `no_reply`. */
export function stateOf({ state }) {
  return state.replace("INPUT_STATE_", "").toLowerCase();
}

export function sentenceCase(name) {
  return name[0].toUpperCase() + name.slice(1).toLowerCase().replaceAll("_", " ");
}

/** Its state, except that these two endings are routine and must not read as faults. */
export function toneOf(of) {
  return ["cancelled", "ignored"].includes(of.reason) ? of.reason : stateOf(of);
}

/** It takes the colour of an input in `state`. */
export function badge(state, label) {
  return h("span.state", { "data-state": state }, label);
}

export function stateBadge(of) {
  return badge(toneOf(of), sentenceCase(toneOf(of)));
}

/** The gateway's own messages set commands in backticks. */
export function withCommands(message) {
  return message.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));
}

const clock = new Intl.DateTimeFormat([], { timeStyle: "short" });
const calendar = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short" });

export function when(timestamp) {
  const time = new Date(timestamp);
  const format = time.toDateString() === new Date().toDateString() ? clock : calendar;
  return h("time", { datetime: timestamp, title: time.toString() }, format.format(time));
}

export function number(value) {
  return value.toLocaleString();
}

export function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function fileSize(bytes) {
  const [unit, size] =
    bytes < 1 << 10 ? ["B", 1] : bytes < 1 << 20 ? ["KiB", 1 << 10] : ["MiB", 1 << 20];
  return `${number(Math.round((bytes / size) * 10) / 10)}\u00a0${unit}`;
}

export function duration(event) {
  const milliseconds = event?.diagnostics?.duration_ms ?? 0;
  return milliseconds < 1000
    ? `${milliseconds}\u00a0ms`
    : `${(milliseconds / 1000).toFixed(1)}\u00a0s`;
}

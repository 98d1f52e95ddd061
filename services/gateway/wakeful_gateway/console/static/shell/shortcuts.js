// Single keys, for when the keyboard is not in a field.

import { facts, h } from "../dom.js";
import { go, links } from "../links.js";
import { newSession } from "../pages/sessions.js";
import { ask } from "./feedback.js";

function moveAmongCards(step) {
  const cards = [...document.querySelectorAll(".card")];
  const here = cards.indexOf(document.activeElement.closest(".card"));
  (here < 0 ? cards.at(Math.min(step, 0)) : cards[here + step])?.focus();
}

function compose() {
  const box = document.querySelector(".composer textarea");
  if (box) box.focus();
  else go(links.session("main"));
}

const SHORTCUTS = new Map([
  ["c", ["Write a message", compose]],
  ["k", ["Previous message", () => moveAmongCards(-1)]],
  ["j", ["Next message", () => moveAmongCards(1)]],
  ["i", ["Inbox", () => go(links.inbox)]],
  ["l", ["All sessions", () => go(links.sessions)]],
  ["n", ["New session", newSession]],
  ["b", ["Behavior", () => go(links.behavior)]],
  ["s", ["Status", () => go(links.status)]],
  ["?", ["These shortcuts", showShortcuts]],
]);

export function showShortcuts() {
  const keys = [
    ["Enter", "Send"],
    ["Shift Enter", "New line"],
    ["Esc", "Leave the message box, for the keys below"],
    ...[...SHORTCUTS].map(([key, [meaning]]) => [key, meaning]),
  ];
  return ask({
    title: "Shortcuts",
    fields: facts(keys.map(([key, text]) => [h("kbd", {}, key), text])),
  });
}

export function listenForShortcuts(signal) {
  const onKey = (event) => {
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    if (modified || event.target.closest("input, textarea, select, dialog")) return;
    if (!SHORTCUTS.has(event.key)) return;
    event.preventDefault();
    const [, run] = SHORTCUTS.get(event.key);
    run();
  };
  addEventListener("keydown", onKey, { signal });
}

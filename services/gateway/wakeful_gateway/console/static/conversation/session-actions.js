// What the operator can do to a whole session. Whatever interrupts or destroys asks first.

import { call, stream } from "../api.js";
import { h } from "../dom.js";
import { go, links } from "../links.js";
import { action, ask, say } from "../shell/feedback.js";
import { refreshOverview } from "../shell/overview.js";

async function stop(session) {
  const text =
    "The running turn ends, and the session stays stopped until you resume it, through restarts too. " +
    "New messages are kept, and run when you resume. To end just one message, cancel it instead.";
  if (await ask({ title: `Stop ${session}?`, text, agree: "Stop session", danger: true })) {
    await call("StopSession", { session });
  }
}

async function reset(session) {
  const text =
    "The model forgets this conversation and its variables, and running messages are cancelled. " +
    "The history and the workspace stay.";
  if (await ask({ title: `Reset ${session}?`, text, agree: "Reset session", danger: true })) {
    await call("ResetSession", { session });
    say(`${session} has a fresh context.`);
  }
}

async function remove(session) {
  const text = "Its messages, journal and workspace are deleted for good.";
  if (await ask({ title: `Delete ${session}?`, text, agree: "Delete session", danger: true })) {
    await call("DeleteSession", { session });
    refreshOverview();
    go(links.sessions);
  }
}

export async function exportSession(session) {
  const parts = [];
  for await (const { data = "" } of stream("Export", { session }, new AbortController().signal)) {
    parts.push(Uint8Array.from(atob(data), (character) => character.charCodeAt(0)));
  }
  const href = URL.createObjectURL(new Blob(parts, { type: "application/jsonl" }));
  h("a", { href, download: `${session}.jsonl` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function sessionMenu({ name, stopped }) {
  const menu = h(
    "div.menu",
    { id: "session-menu", popover: true, onclick: () => menu.togglePopover(false) },
    action("Export trace", () => exportSession(name)),
    !stopped && action("Stop…", () => stop(name)),
    action("Reset…", () => reset(name)),
    action("Delete…", () => remove(name), ".destroys"),
  );
  const place = ({ target }) => (menu.style.top = `${target.getBoundingClientRect().bottom + 6}px`);
  return [
    h("button.quiet.opens", { popovertarget: "session-menu", onclick: place }, "Session"),
    menu,
  ];
}

export function stoppedBanner({ name }) {
  const text = h(
    "p",
    {},
    "This session is stopped. Messages are kept, and run when you resume it.",
  );
  return h(
    "div.notice",
    {},
    text,
    action("Resume", () => call("ResumeSession", { session: name })),
  );
}

// What the operator can do to a whole session. Whatever interrupts or destroys asks first.

import { call, stream } from "../api.js";
import { h } from "../dom.js";
import { taintSources } from "../effects/call.js";
import { bytesOf, saveAs } from "../files/saving.js";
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
    "The history, the workspace and any taint stay.";
  if (await ask({ title: `Reset ${session}?`, text, agree: "Reset session", danger: true })) {
    await call("ResetSession", { session });
    say(`${session} has a fresh context.`);
  }
}

async function resetClean({ name: session, taint }) {
  const effect =
    "A clean reset gives it a fresh context, no variables and an empty workspace, and cancels " +
    "running messages. The history stays, and the old workspace is put aside.";
  const tainted =
    "Its model has read outside content from these sources. So no grant counts, and a call that " +
    "could carry data out needs your approval.";
  const question = taint.length
    ? {
        title: `${session} is tainted`,
        text: tainted,
        fields: [taintSources(taint), h("p", {}, effect)],
      }
    : { title: `Reset ${session} clean?`, text: effect };
  if (await ask({ ...question, agree: "Reset clean", danger: true })) {
    await call("ResetSession", { session, clean: true });
    refreshOverview();
    say(`${session} is clean.`);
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
    parts.push(bytesOf(data));
  }
  saveAs(`${session}.jsonl`, parts);
}

export function sessionMenu(session) {
  const { name, stopped, taint } = session;
  const menu = h(
    "div.menu",
    { id: "session-menu", popover: true, onclick: () => menu.togglePopover(false) },
    action("Export trace", () => exportSession(name)),
    !stopped && action("Stop…", () => stop(name)),
    action("Reset…", () => reset(name)),
    action("Reset clean…", () => resetClean(session)),
    action("Delete…", () => remove(name), ".destroys"),
  );
  const place = ({ target }) => (menu.style.top = `${target.getBoundingClientRect().bottom + 6}px`);
  return [
    taint.length
      ? action("Tainted", () => resetClean(session), ".quiet.tainted")
      : h("small", { title: "Its model has read no outside content." }, "Clean"),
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

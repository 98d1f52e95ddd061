// Navigation: a column on a wide screen, and a drawer on a narrow one.

import { signOut } from "../api.js";
import { h, redraw } from "../dom.js";
import { ICON, links } from "../links.js";
import { newSession } from "../pages/sessions.js";
import { action } from "./feedback.js";
import { onOverview, overview } from "./overview.js";
import { showShortcuts } from "./shortcuts.js";

function brand() {
  return h(
    "a.brand",
    { href: links.session("main") },
    h("img", { src: ICON, alt: "" }),
    "Wakeful",
  );
}

function item(href, label, note) {
  return h(
    "a.item",
    { href, "aria-current": href === location.hash && "page" },
    h("span", {}, label),
    note,
  );
}

const inboxCount = () => overview.inbox.total + overview.notices.length;

function inboxItem() {
  const total = inboxCount();
  return item(
    links.inbox,
    "Inbox",
    total && h("span.count", {}, total > 999 ? "999+" : `${total}`),
  );
}

function sessionItem({ name, title, stopped, open_inputs, taint }) {
  const note = stopped ? "stopped" : open_inputs && `${open_inputs} open`;
  const notes = [taint?.length && "tainted", note].filter(Boolean).join(" · ");
  return item(links.session(name), title || name, notes && h("small", {}, notes));
}

function contents() {
  const sessions = overview.sessions.length ? overview.sessions : [{ name: "main" }];
  return [
    brand(),
    inboxItem(),
    item(links.memory, "Memory"),
    item(links.schedules, "Schedules"),
    item(links.behavior, "Behavior"),
    item(links.cases, "Cases"),
    item(links.spend, "Spend"),
    item(links.status, "Status"),
    item(links.setup, "Model"),
    h("div.section", {}, h("h2", {}, "Sessions"), action("New", newSession, ".quiet")),
    h(
      "div.sessions",
      {},
      sessions.map(sessionItem),
      item(links.sessions, h("small", {}, "All sessions")),
    ),
    h(
      "div.foot",
      {},
      action("Shortcuts", showShortcuts, ".quiet"),
      action("Sign out", signOut, ".quiet"),
    ),
  ];
}

export function sidebar(signal) {
  const nav = h("nav.sidebar", { id: "sidebar", popover: true, "aria-label": "Main" });
  nav.addEventListener(
    "click",
    ({ target }) => target.closest("a, button") && nav.togglePopover(false),
  );
  const draw = () => {
    const sessions = overview.sessions.map(({ name, title, stopped, open_inputs, taint }) => [
      name,
      title,
      stopped,
      open_inputs,
      taint.length,
    ]);
    redraw(nav, [sessions, inboxCount(), location.hash], contents);
  };
  addEventListener("hashchange", draw, { signal });
  onOverview(signal, draw);
  return nav;
}

export function topBar(signal) {
  const inbox = h("div");
  onOverview(signal, () => redraw(inbox, inboxCount(), inboxItem));
  return h(
    "div.top-bar",
    {},
    brand(),
    inbox,
    h("button.quiet", { popovertarget: "sidebar" }, "Menu"),
  );
}

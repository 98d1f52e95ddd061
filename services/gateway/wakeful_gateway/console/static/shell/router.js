// Shows the view that the address names.

import { behaviorPage } from "../behavior/history.js";
import { releasePage } from "../behavior/release.js";
import { casesPage } from "../cases/list.js";
import { casePage } from "../cases/view.js";
import { conversation } from "../conversation/view.js";
import { fill, h } from "../dom.js";
import { inputPage } from "../input/view.js";
import { links } from "../links.js";
import { inboxPage } from "../pages/inbox.js";
import { schedulesPage } from "../pages/schedules.js";
import { memoryPage } from "../pages/memory.js";
import { sessionsPage } from "../pages/sessions.js";
import { setupPage } from "../pages/setup.js";
import { spendPage } from "../pages/spend.js";
import { statusPage } from "../pages/status.js";
import { header, page } from "./layout.js";

// A view fills its root, works until its signal aborts, and is given the rest of the address.
const VIEWS = new Map([
  ["session", conversation],
  ["input", inputPage],
  ["sessions", sessionsPage],
  ["schedules", schedulesPage],
  ["inbox", inboxPage],
  ["memory", memoryPage],
  ["behavior", behaviorPage],
  ["release", releasePage],
  ["cases", casesPage],
  ["case", casePage],
  ["spend", spendPage],
  ["status", statusPage],
  ["setup", setupPage],
]);

export function route(root, signedIn) {
  let current = new AbortController();

  async function show() {
    current.abort();
    current = new AbortController();
    const signal = AbortSignal.any([signedIn, current.signal]);
    const [, name, ...rest] = location.hash.split("/");
    if (!VIEWS.has(name)) return location.replace(links.session("main"));
    try {
      await VIEWS.get(name)(fill(root), signal, ...rest.map(decodeURIComponent));
    } catch (error) {
      if (signal.aborted) return;
      current.abort();
      const retry = h("button", { onclick: show }, "Try again");
      page(
        root,
        header("This cannot be shown"),
        h("p", { role: "alert" }, error.message),
        h("p", {}, retry),
      );
    }
  }

  addEventListener("hashchange", show, { signal: signedIn });
  show();
}

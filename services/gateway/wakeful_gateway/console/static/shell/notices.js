// Standing faults, each with the action that helps. They clear themselves.

import { call } from "../api.js";
import { h, redraw } from "../dom.js";
import { links } from "../links.js";
import { withCommands } from "../words.js";
import { action, say } from "./feedback.js";
import { onOverview, overview, refreshOverview } from "./overview.js";

export async function restart() {
  await call("Restart");
  say("Restarting. Running steps finish first, and no session is stopped.");
  refreshOverview();
}

function remedy(fault) {
  if (fault.includes("wakeful restart")) return action("Restart", restart);
  if (fault.includes("wakeful setup"))
    return h("a.button", { href: links.setup }, "Set up a model");
  return null;
}

function notice(text, control) {
  return h("div.notice", {}, h("p", {}, withCommands(text)), control);
}

export function notices(signal) {
  const element = h("section.notices", { "aria-label": "Notices", "aria-live": "polite" });
  onOverview(signal, () => {
    const { outage, status } = overview;
    const faults = status?.faults ?? [];
    redraw(element, [outage, faults], () =>
      outage
        ? notice(`${outage} Reconnecting… What this page shows may be out of date.`)
        : faults.map((fault) => notice(fault, remedy(fault))),
    );
  });
  return element;
}

// The standing permissions that were given while running.

import { call } from "../api.js";
import { h } from "../dom.js";
import { action } from "../shell/feedback.js";
import { keepListed } from "../shell/lists.js";
import { withCommands } from "../words.js";
import { spelledOut } from "./exact.js";

const ELSEWHERE =
  "Those in `effects.grants` and `web.allow_hosts` are changed in `wakeful.toml`, and not listed here.";

export function permissionsPanel(signal) {
  const list = h("div.stack", { tabindex: -1 });

  function row(permission) {
    const { host, tool } = permission;
    const meaning = host
      ? "Listed host: tainted sessions may send to it."
      : "Granted tool: needs no approval in clean, private sessions.";
    const revoke = action("Revoke", () =>
      call("ChangePermissions", { remove: [permission] }).finally(load),
    );
    revoke.value = host || tool;
    const name = h("code", {}, spelledOut(host || tool));
    return h("div.permission", {}, h("div", {}, name, h("p.aside", {}, meaning)), revoke);
  }

  const fetchAll = async () => (await call("ChangePermissions")).permissions;
  const load = keepListed(list, signal, fetchAll, row, h("p", {}, "None was given while running."));
  return h(
    "section.panel",
    { "aria-label": "Standing permissions" },
    h("h2", {}, "Standing permissions"),
    list,
    h("p.aside", {}, withCommands(ELSEWHERE)),
  );
}

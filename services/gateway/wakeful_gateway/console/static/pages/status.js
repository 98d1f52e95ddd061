// What each process is running with, which may not be what is on disk.

import { call } from "../api.js";
import { disclosure, facts, fill, h, redraw, table } from "../dom.js";
import { permissionsPanel } from "../effects/permissions.js";
import { action } from "../shell/feedback.js";
import { header, page } from "../shell/layout.js";
import { restart } from "../shell/notices.js";
import { onOverview, overview } from "../shell/overview.js";
import { badge, number, sentenceCase, when, withCommands } from "../words.js";
import { routeOf, ROUTE_TEST_SECONDS } from "./setup.js";

function figure(label, value) {
  return h("div.figure", {}, h("strong", {}, number(value)), h("small", {}, label));
}

function service(replica) {
  const health = replica.faults.length
    ? badge("held", "Needs attention")
    : badge("replied", "Well");
  const settings = Object.entries(replica.settings).sort();
  return h(
    "section.panel",
    { "aria-label": replica.service },
    h("h2", {}, sentenceCase(replica.service), health),
    facts([
      ["Started", [when(replica.start_time), `, as process ${replica.pid} on ${replica.host}`]],
      ["Version", replica.version],
      ["Config", h("code", {}, replica.config_fingerprint)],
      ["Route", routeOf(replica.settings) || "None"],
    ]),
    disclosure("Settings", () => table(["Setting", "Value"], settings)),
  );
}

export function statusPage(root, signal) {
  const [figures, services, verdict] = [
    h("div.figures"),
    h("div.stack"),
    h("p", { role: "status" }),
  ];

  async function testModel() {
    fill(verdict);
    const { fault } = await call("TestModel", {}, ROUTE_TEST_SECONDS);
    fill(verdict, fault ? withCommands(fault) : "The model answered with a real tool call.");
    verdict.className = fault ? "problem" : "success";
  }

  const controls = h(
    "div.buttons",
    {},
    action("Test model", testModel),
    action("Restart", restart),
  );
  page(root, header("Status", controls), verdict, figures, permissionsPanel(signal), services);
  onOverview(signal, () => {
    if (!overview.status) return;
    const { queued, running, held, replicas } = overview.status;
    fill(figures, figure("Queued", queued), figure("Running", running), figure("Held", held));
    const identities = replicas.map(({ start_time, faults }) => [start_time, faults]);
    redraw(services, identities, () => replicas.map(service));
  });
}

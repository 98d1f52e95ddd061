// Steps through a turn, showing the exact request that the model got at each step.

import { call, insist } from "../api.js";
import { exportSession } from "../conversation/session-actions.js";
import { disclosure, field, fill, h } from "../dom.js";
import { go, links } from "../links.js";
import { nameField } from "../pages/sessions.js";
import { action, ask } from "../shell/feedback.js";
import { emptyState } from "../shell/layout.js";
import { refreshOverview } from "../shell/overview.js";
import { number, sentenceCase } from "../words.js";
import { isSummary } from "./compaction.js";
import { readRequest } from "./bodies.js";
import { block, codeOf } from "./scratchpad.js";

async function fork(session, request) {
  const answers = await ask({
    title: "Fork from here",
    text:
      "A new session goes on from just before this request, with the same context and an empty " +
      "workspace. No cell runs again.",
    fields: [
      field("Name", nameField("new_session"), "Leave it empty to have one made."),
      field("Model", h("input", { name: "model" }), "Leave it empty for the configured one."),
    ],
    agree: "Fork",
  });
  if (!answers) return;
  const forked = await call("Fork", { session, at_seq: request.seq - 1, ...answers });
  refreshOverview();
  go(links.session(forked.session.name));
}

function part({ role, label, text, code }) {
  if (code) return block("Assistant · cell", codeOf(code));
  return block(label ?? sentenceCase(role), text, role === "tool" ? "" : ".prose");
}

const message = (parts) => parts.map(part);

/** What came since the model's last answer is open, and the rest is folded away. */
function contents(body) {
  const { messages, parameters } = readRequest(body);
  const recent = Math.max(
    messages.findLastIndex(([{ role }]) => role === "assistant"),
    1,
  );
  const earlier = () => h("div.stack", {}, messages.slice(0, recent).map(message));
  return [
    disclosure(
      recent > 1 ? `System prompt and ${number(recent - 1)} earlier` : "System prompt",
      earlier,
    ),
    messages.slice(recent).map(message),
    disclosure("Tools and parameters", () => h("pre", {}, JSON.stringify(parameters, null, 2))),
    disclosure("Exact body", () => h("pre.exact", {}, body)),
  ];
}

export function requests(element, signal) {
  const [place, shown] = [h("strong", { role: "status" }), h("div.stack")];
  const previous = h("button", { onclick: () => show(index - 1) }, "Previous");
  const next = h("button", { onclick: () => show(index + 1) }, "Next");
  let [session, receipts, index] = ["", [], -1];

  function drawPlace() {
    fill(place, `Request ${index + 1} of ${receipts.length}`);
    previous.ariaDisabled = index === 0;
    next.ariaDisabled = index === receipts.length - 1;
  }

  async function show(wanted) {
    if (!receipts[wanted]) return;
    index = wanted;
    drawPlace();
    const { seq, model_requested: receipt } = receipts[index];
    const what = isSummary(receipt) ? "The summary before step" : "Step";
    const summary = `${what} ${receipt.step}, event ${seq}. It matches its receipt, ${receipt.fingerprint.slice(0, 12)}.`;
    fill(shown, h("p.aside", {}, "Rebuilding the request from the journal…"));
    const drawn = await insist("GetModelRequest", { session, seq }, signal).then(
      ({ body }) => [h("p.aside", {}, summary), contents(body)],
      (error) => h("p.problem", { role: "alert" }, error.message),
    );
    if (index === wanted) fill(shown, drawn);
  }

  const tools = [
    action("Fork from here", () => fork(session, receipts[index])),
    action("Export trace", () => exportSession(session)),
  ];
  const stepper = h(
    "div.stepper",
    {},
    h("div.buttons", {}, previous, place, next),
    h("div.buttons", {}, tools),
  );
  fill(element, emptyState("No requests", "The model has not been asked about this message."));
  return (input, events) => {
    [session, receipts] = [input.session, events.filter((event) => event.model_requested)];
    if (index < 0 && receipts.length) {
      fill(element, stepper, shown);
      show(0);
    }
    drawPlace();
  };
}

// What the operator can do about an input. The first is the one that helps most.

import { call } from "../api.js";
import { h } from "../dom.js";
import { links } from "../links.js";
import { action, ask } from "../shell/feedback.js";
import { refreshOverview } from "../shell/overview.js";
import { stateOf } from "../words.js";

// The same request would fail again on the same route.
const NEEDS_ANOTHER_ROUTE = new Set(["no_model", "provider_auth", "provider_quota"]);

async function retry({ id }) {
  try {
    await call("Retry", { input_id: id });
  } catch (error) {
    if (error.code !== "FAILED_PRECONDITION" || !/confirm/i.test(error.message)) throw error;
    const question = {
      title: "Retry this message?",
      text: error.message,
      agree: "Retry anyway",
      danger: true,
    };
    if (await ask(question)) await call("Retry", { input_id: id, confirm: true });
  }
}

export function remedies(input) {
  const { id: input_id, session, reason } = input;
  const open = ["queued", "running", "held"].includes(stateOf(input));
  // A new turn is no help against a cap on the day. A budget's detail always names its setting.
  const dailyCap = reason === "spend_budget" && input.detail.includes("spend.daily_");
  const button = (label, work, style) =>
    action(label, () => work().finally(refreshOverview), style);
  return [
    NEEDS_ANOTHER_ROUTE.has(reason) && h("a.button", { href: links.setup }, "Set up a model"),
    reason === "session_stopped" &&
      button("Resume session", () => call("ResumeSession", { session })),
    dailyCap && h("a.button", { href: links.spend }, "See spend"),
    reason.endsWith("_budget") &&
      !dailyCap &&
      button("Continue", () => call("Continue", { input_id })),
    input.retryable &&
      (reason === "ignored"
        ? button("Answer it", () => retry(input), ".quiet")
        : button("Retry", () => retry(input))),
    open && button("Cancel", () => call("Cancel", { input_id }), ".quiet"),
  ].filter(Boolean);
}

// What the list of cases, a case's page and the inbox share.

import { call } from "../api.js";
import { fileDiff } from "../behavior/contents.js";
import { h } from "../dom.js";
import { links } from "../links.js";
import { action, say } from "../shell/feedback.js";
import { badge, counted, withCommands } from "../words.js";

// Each with the state of an input whose colour it takes.
const VERDICTS = {
  ASSESSMENT_NO_EVIDENCE_YET: ["No evidence yet", "queued"],
  ASSESSMENT_HELPED: ["Helped", "replied"],
  ASSESSMENT_DID_NOT_HELP: ["Did not help", "failed"],
  ASSESSMENT_ROLLED_BACK: ["Rolled back", "failed"],
  OUTCOME_UNSPECIFIED: ["Under way", "running"],
  OUTCOME_UNCHANGED: ["No change", "cancelled"],
  OUTCOME_DENIED: ["Denied", "cancelled"],
  OUTCOME_FAILED: ["Failed", "failed"],
  OUTCOME_CANCELLED: ["Cancelled", "cancelled"],
};

export function tally({ kind, failure_count, session_count }) {
  if (kind === "CASE_KIND_REQUEST") return "from a conversation";
  return `${counted(failure_count, "failure")} in ${counted(session_count, "session")}`;
}

export function verdictBadge(repair) {
  if (!repair) return null;
  const [label, state] = VERDICTS[repair.assessment] ?? VERDICTS[repair.outcome];
  return badge(state, label);
}

export function answerButton(case_id, label) {
  async function answer() {
    const { input_ids } = await call("AnswerMissed", { case_id });
    say(
      input_ids.length
        ? `The agent will answer ${counted(input_ids.length, "message")}.`
        : "No ignored message is left to answer.",
    );
  }
  return action(label, answer, ".primary");
}

/** A notice's text. One about a case gets its buttons, and its diff is shown as one. */
export function noticeBody(text) {
  const [words, ...diffs] = text.split(/\n+(?=--- \S+\n\+\+\+ )/);
  const id = /`wakeful cases show (\d+)`\.?$/.exec(words)?.[1];
  if (!id) return h("p", {}, withCommands(text));
  const offers = words.includes(`\`wakeful cases answer ${id}\``);
  return [
    h("p.lines", {}, withCommands(words)),
    diffs.map((diff) => fileDiff({ path: /^(?:---|\+\+\+) [ab]\/(.*)/m.exec(diff)[1], diff })),
    h(
      "div.buttons",
      {},
      offers && answerButton(id, "Answer the ignored messages"),
      h("a.button", { href: links.case(id) }, "Open the case"),
    ),
  ];
}

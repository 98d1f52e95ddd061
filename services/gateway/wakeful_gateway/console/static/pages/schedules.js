// What wakes the agent at set times: recurring schedules, and the timers that it has set.

import { call } from "../api.js";
import { disclosure, facts, field, h, table } from "../dom.js";
import { taintSources } from "../effects/call.js";
import { links } from "../links.js";
import { action, ask, say } from "../shell/feedback.js";
import { emptyState, header, page } from "../shell/layout.js";
import { keepListed } from "../shell/lists.js";
import { titleOf } from "../shell/overview.js";
import { badge, number, stateBadge, when, withCommands } from "../words.js";
import { nameField } from "./sessions.js";

function outcomeOf(run) {
  const outcome = run.input_id
    ? h("a", { href: links.input(run.input_id) }, stateBadge(run))
    : h("span", {}, "Skipped, as the run before had not ended");
  return [outcome, run.missed > 0 && h("small", {}, ` · for ${number(run.missed)} missed`)];
}

function panel(schedule, change) {
  const { id, session, prompt, cron, description, paused, runs, taint, missed, skipped } = schedule;
  const button = (label, how, style) =>
    Object.assign(action(label, () => change(schedule, how), style), { value: id });
  const history = () =>
    table(
      ["Due", "Outcome"],
      runs.map((run) => [when(run.due_time), outcomeOf(run)]),
    );
  return h(
    "section.panel",
    { "aria-label": description || "Timer" },
    h("h2", {}, description || "Timer", paused && badge("held", "Paused")),
    prompt && h("div.block.prose", {}, h("pre", { dir: "auto" }, prompt)),
    facts(
      [
        ["Session", h("a", { href: links.session(session) }, titleOf(session))],
        paused ? ["Paused", withCommands(paused)] : ["Next", when(schedule.next_time)],
        runs.length && ["Last run", outcomeOf(runs[0])],
        missed + skipped && ["Left out", `${number(missed)} missed, ${number(skipped)} skipped`],
        taint.length && ["Taint", taintSources(taint)],
        ["Id", h("code", {}, id)],
      ].filter(Boolean),
    ),
    runs.length > 1 && disclosure("Latest runs", history),
    h(
      "div.buttons",
      {},
      cron && (paused ? button("Resume", "RESUME") : button("Pause", "PAUSE")),
      button("Remove", "CANCEL"),
    ),
  );
}

/** `given` is what a refused try held, so that nothing has to be typed twice. */
function askForSchedule(given) {
  const filled = (control) => Object.assign(control, { value: given[control.name] });
  const input = (name) => filled(h("input", { name, required: true, autocapitalize: "off" }));
  const prompt = h("textarea", { name: "prompt", required: true, rows: 4, maxlength: 4000 });
  return ask({
    title: "New schedule",
    fields: [
      given.problem && h("p.problem", { role: "alert" }, withCommands(given.problem)),
      field("Prompt", filled(prompt), "What the agent is told each time."),
      field("Cron", input("cron"), "Minute, hour, day of the month, month and day of the week."),
      field("Time zone", input("timezone")),
      field("Session", filled(nameField("session", true)), "Its answers appear there."),
    ],
    agree: "Add",
  });
}

export function schedulesPage(root, signal) {
  const list = h("div.stack", { tabindex: -1 });
  const load = keepListed(
    list,
    signal,
    async () => (await call("ListSchedules")).schedules,
    (one) => panel(one, change),
    emptyState("No schedules", "Add one, or ask the agent to remind you."),
  );

  async function change({ id }, how) {
    const question = { title: "Remove it?", text: "It will not run again.", agree: "Remove" };
    if (how === "CANCEL" && !(await ask({ ...question, danger: true }))) return;
    await call("ChangeSchedule", { id, change: `SCHEDULE_CHANGE_${how}` }).finally(load);
  }

  async function add() {
    const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    let given = { prompt: "", cron: "0 9 * * *", timezone, session: "main" };
    while ((given = await askForSchedule(given))) {
      try {
        const { schedule } = await call("CreateSchedule", given);
        say(`Added: ${schedule.description}.`);
        return load();
      } catch ({ message }) {
        given.problem = message;
      }
    }
  }

  page(root, header("Schedules", action("New schedule", add)), list);
}

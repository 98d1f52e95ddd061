// The default view: one session's inputs and speech, over the composer.

import { insist } from "../api.js";
import { fill, h, redraw } from "../dom.js";
import { follow } from "../feed.js";
import { say } from "../shell/feedback.js";
import { header } from "../shell/layout.js";
import { refreshOverview } from "../shell/overview.js";
import { Composer } from "./composer.js";
import { sessionMenu, stoppedBanner } from "./session-actions.js";
import { Transcript } from "./transcript.js";

export async function conversation(root, signal, session = "main") {
  while (!signal.aborted) {
    const life = new AbortController();
    await showUntilDeleted(root, AbortSignal.any([signal, life.signal]), session).finally(() =>
      life.abort(),
    );
    if (!signal.aborted) say(`Session ${session} was deleted.`);
  }
}

function changesSession({ seq, taint, session_stopped, session_resumed, session_reset }) {
  return seq === 1 || taint.length || session_stopped || session_resumed || session_reset;
}

async function showUntilDeleted(root, signal, name) {
  const controls = h("div.buttons");
  const banner = h("div.column.banner");
  const transcript = new Transcript(name, signal, (input) => composer.acknowledge(input));
  const composer = new Composer(name, signal, ({ id }) =>
    transcript.refresh([id]).then(() => transcript.scrollToEnd(), report),
  );
  fill(root, header(name, controls), transcript.element, banner, composer.element);
  composer.focus();

  function report(error) {
    // NOT_FOUND means that the session was deleted, which the feed is about to learn.
    if (!signal.aborted && error.code !== "NOT_FOUND") say(error.message, { failure: true });
  }

  async function showSession() {
    const { session } = await insist("GetSession", { session: name }, signal);
    redraw(controls, [session.stopped, session.taint], () => sessionMenu(session));
    redraw(banner, session.stopped, () => session.stopped && stoppedBanner(session));
  }

  const openedAt = await transcript.open();
  if (openedAt) await showSession().catch(report);
  for await (const item of follow(name, openedAt, signal)) {
    const { event, interrupted } = item;
    transcript.take(item).catch(report);
    if (event && changesSession(event)) await showSession().catch(report);
    if (interrupted || event?.changes.length) refreshOverview();
  }
}

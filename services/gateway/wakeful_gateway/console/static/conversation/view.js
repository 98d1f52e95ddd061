// The default view: one session's inputs and speech, over the composer.

import { insist } from "../api.js";
import { fill, h, redraw } from "../dom.js";
import { follow, touchedBy } from "../feed.js";
import { say } from "../shell/feedback.js";
import { header, retitle } from "../shell/layout.js";
import { onOverview, overview, refreshOverview, titleOf } from "../shell/overview.js";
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
  const heading = header(titleOf(name), controls);
  fill(root, heading, transcript.element, banner, composer.element);
  composer.focus();

  function report(error) {
    // NOT_FOUND means that the session was deleted, which the feed is about to learn.
    if (!signal.aborted && error.code !== "NOT_FOUND") say(error.message, { failure: true });
  }

  async function showSession() {
    const { session } = await insist("GetSession", { session: name }, signal);
    redraw(controls, [session.stopped, session.taint], () => sessionMenu(session));
    redraw(banner, session.stopped, () => session.stopped && stoppedBanner(session));
    retitle(heading, session.title || name);
    composer.address(session.title || name);
    if (!session.private) transcript.showRelayed().catch(report);
  }

  // A failed delivery is no event in the journal. Its notice is the sign, and while that stands
  // the same fault raises no other, so the latest speech is looked at again too.
  const noticed = new Set();
  let answered = [];
  function showNoticed() {
    const standing = overview.notices.filter((one) => one.session === name && one.input_id);
    if (!standing.length) return;
    const fresh = standing.filter(({ id }) => !noticed.has(id) && noticed.add(id));
    transcript.refresh([...answered, ...fresh.map(({ input_id }) => input_id)]).catch(report);
  }

  const openedAt = await transcript.open();
  onOverview(signal, showNoticed);
  if (openedAt) await showSession().catch(report);
  for await (const item of follow(name, openedAt, signal)) {
    const { event, interrupted } = item;
    if (event?.spoke) answered = touchedBy(event);
    transcript.take(item).catch(report);
    if (event && changesSession(event)) await showSession().catch(report);
    if (interrupted || event?.changes.length) refreshOverview();
  }
}

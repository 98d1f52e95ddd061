// What every view may show of the whole installation: its status, sessions, notices and inbox.

import { call } from "../api.js";
import { oneAtATime, pause } from "../timing.js";

const RECENT_SESSIONS = 20;
const changes = new EventTarget();

export const overview = {
  status: null,
  sessions: [],
  inbox: { total: 0, latest: "" },
  notices: [],
  outage: "",
};

export const refreshOverview = oneAtATime(async () => {
  try {
    const [status, { sessions }, { total, entries }, { notices }] = await Promise.all([
      call("GetStatus"),
      call("ListSessions", { page_size: RECENT_SESSIONS }),
      call("ListInbox", { page_size: 1 }),
      call("ListNotices"),
    ]);
    Object.assign(overview, {
      status,
      sessions,
      inbox: { total, latest: entries[0]?.position },
      notices,
      outage: "",
    });
  } catch (error) {
    overview.outage = error.message;
  }
  changes.dispatchEvent(new Event("change"));
  // However busy a session is, it asks for this only twice a second.
  await pause(0.5);
});

export async function keepOverviewFresh(signal) {
  document.addEventListener("visibilitychange", refreshOverview, { signal });
  while (!signal.aborted) {
    await refreshOverview();
    await pause(document.hidden ? 20 : 2);
  }
}

/** Calls `draw` now, and after each refresh. */
export function onOverview(signal, draw) {
  changes.addEventListener("change", draw, { signal });
  draw();
}

/** Such as `#general` for a recent session in a chat service, and else its name. */
export function titleOf(name) {
  return overview.sessions.find((session) => session.name === name)?.title || name;
}

/** The settings that a service is running with, by dotted key. */
export function settingsOf(service) {
  return overview.status?.replicas.find((replica) => replica.service === service)?.settings ?? {};
}

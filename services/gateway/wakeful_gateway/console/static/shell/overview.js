// What every view may show of the whole installation: its status, sessions and inbox count.

import { call } from "../api.js";
import { oneAtATime, pause } from "../timing.js";

const RECENT_SESSIONS = 20;
const changes = new EventTarget();

export const overview = { status: null, sessions: [], inbox: { total: 0, latest: "" }, outage: "" };

export const refreshOverview = oneAtATime(async () => {
  try {
    const [status, { sessions }, { total, entries }] = await Promise.all([
      call("GetStatus"),
      call("ListSessions", { page_size: RECENT_SESSIONS }),
      call("ListInbox", { page_size: 1 }),
    ]);
    Object.assign(overview, {
      status,
      sessions,
      inbox: { total, latest: entries[0]?.position },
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

/** The settings that a service is running with, by dotted key. */
export function settingsOf(service) {
  return overview.status?.replicas.find((replica) => replica.service === service)?.settings ?? {};
}

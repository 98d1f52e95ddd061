// A browser opens six connections to a host, over all its tabs, and a stream keeps one for good.
// So only the three tabs that were used last may stream. The others poll.

import { randomId } from "./storage.js";

const SLOTS = 3;
const id = randomId();
const tabs = new BroadcastChannel("stream-slots");
// The tabs that have claimed a slot since this one did.
const later = new Set();
let slot = new AbortController();

function claim() {
  later.clear();
  if (slot.signal.aborted) slot = new AbortController();
  tabs.postMessage({ id, claims: true });
}

function release() {
  slot.abort();
  tabs.postMessage({ id, claims: false });
}

tabs.onmessage = ({ data }) => {
  if (data.claims) later.add(data.id);
  else later.delete(data.id);
  if (later.size >= SLOTS) slot.abort();
};

const followVisibility = () => (document.hidden ? release() : claim());
document.addEventListener("visibilitychange", followVisibility);
addEventListener("focus", claim);
followVisibility();

/** Aborted while this tab may not stream. */
export function streamSlot() {
  return slot.signal;
}

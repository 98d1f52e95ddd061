// A session's events with no gap and no repeat, through any outage, and live progress between them.

import { call, stream } from "./api.js";
import { streamSlot } from "./stream-slot.js";
import { pause } from "./timing.js";

/**
 * Yields `{event}`, `{progress}`, and `{interrupted}` where progress may have been lost.
 * Ends when `signal` aborts, or when the session is deleted.
 */
export async function* follow(session, after_seq, signal) {
  while (!signal.aborted) {
    const slot = streamSlot();
    const request = { session, after_seq };
    const items = slot.aborted
      ? poll(request)
      : stream("Watch", request, AbortSignal.any([signal, slot]));
    try {
      for await (const item of items) {
        if (signal.aborted) return;
        after_seq = item.event?.seq ?? after_seq;
        yield item;
      }
    } catch (error) {
      if (error.code === "NOT_FOUND" || error.code === "OUT_OF_RANGE") return;
      if (!error.transient) throw error;
      yield { interrupted: true };
    }
    await pause(1);
  }
}

async function* poll(request) {
  const { events } = await call("ListEvents", { ...request, page_size: 1000 });
  for (const event of events) yield { event };
}

const ENVELOPE = new Set(["seq", "time", "hash", "changes", "diagnostics", "taint"]);

export function kindOf(event) {
  return Object.keys(event).find((key) => !ENVELOPE.has(key));
}

/** The ids of the inputs that are different after this event. */
export function touchedBy(event) {
  const named = [event.changes, event.spoke?.answers ?? [], event.input_flagged ?? []];
  return named.flat().map(({ input_id }) => input_id);
}

// The gateway's public API: `POST api/<Method>`.

import { browserStore } from "./storage.js";
import { pause } from "./timing.js";

const CALL_SECONDS = 30;
// The gateway writes to a quiet stream every 15 s, so a longer silence is a dead connection.
const SILENCE_SECONDS = 40;
const SLOW_BYTES_A_SECOND = 20_000;

export class ApiError extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }

  /** The call may or may not have taken effect, and may work later. */
  get transient() {
    return this.code === "UNAVAILABLE" || this.code === "DEADLINE_EXCEEDED";
  }
}

function unreachable() {
  throw new ApiError({ code: "UNAVAILABLE", message: "Wakeful does not answer." });
}

async function post(path, headers, body, signal) {
  const response = await fetch(path, { method: "POST", headers, body, signal }).catch(unreachable);
  if (response.ok) return response;
  const { error } = await response.json().catch(unreachable);
  // A proxy's answer has no error of ours in it.
  if (!error?.code) unreachable();
  throw new ApiError(error);
}

async function invoke(method, request, signal) {
  const key = browserStore.get("key");
  const headers = { "Content-Type": "application/json", "Wakeful-Key": key ?? "" };
  try {
    return await post(`api/${method}`, headers, JSON.stringify(request), signal);
  } catch (error) {
    if (error.code !== "UNAUTHENTICATED") throw error;
    // Another tab has signed in afresh meanwhile.
    if (browserStore.get("key") !== key) return invoke(method, request, signal);
    dispatchEvent(new Event("signedout"));
    throw error;
  }
}

/** The time to allow a call that carries files, on a poor connection. */
export function secondsFor(bytes) {
  return CALL_SECONDS + Math.ceil(bytes / SLOW_BYTES_A_SECOND);
}

export async function call(method, request = {}, seconds = CALL_SECONDS) {
  const response = await invoke(method, request, AbortSignal.timeout(seconds * 1000));
  return response.json().catch(unreachable);
}

/** For a call that is safe to repeat: rides out any outage, until `signal` aborts. */
export async function insist(method, request, signal, seconds) {
  for (;;) {
    try {
      const reply = await call(method, request, seconds);
      signal.throwIfAborted();
      return reply;
    } catch (error) {
      signal.throwIfAborted();
      if (!error.transient) throw error;
      await pause(1);
    }
  }
}

export async function* stream(method, request, signal) {
  const connection = new AbortController();
  const close = () => connection.abort();
  let watchdog = setTimeout(close, SILENCE_SECONDS * 1000);
  try {
    const response = await invoke(method, request, AbortSignal.any([signal, connection.signal]));
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let unfinished = ""; ;) {
      const { value, done } = await reader.read().catch(unreachable);
      if (done) return;
      clearTimeout(watchdog);
      watchdog = setTimeout(close, SILENCE_SECONDS * 1000);
      const lines = value.split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop();
      for (const line of lines) {
        const reply = JSON.parse(line);
        if (reply.error) throw new ApiError(reply.error);
        yield reply;
      }
    }
  } finally {
    clearTimeout(watchdog);
    close();
  }
}

export async function signIn(code) {
  const response = await post("sign-in", { "Wakeful-Code": code });
  browserStore.set("key", (await response.json()).key);
}

export async function signOut() {
  await call("SignOut", { browser_key: browserStore.get("key") });
  browserStore.remove("key");
  dispatchEvent(new Event("signedout"));
}

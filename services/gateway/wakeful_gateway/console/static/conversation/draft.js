// The composer's text, kept until it is admitted. Each tab has its own, and a new tab starts with
// the latest, so closing a tab loses nothing.

import { browserStore, tabStore } from "../storage.js";

/** `{text, sent}`. `sent` is the `{request_id, text}` that awaits its acknowledgement. */
export function loadDraft(session) {
  return (
    tabStore.get(`draft:${session}`) ??
    browserStore.get(`draft:${session}`) ?? { text: "", sent: null }
  );
}

/** Returns whether the browser had room for it. */
export function saveDraft(session, draft) {
  const key = `draft:${session}`;
  const isOurs = browserStore.get(key)?.text === tabStore.get(key)?.text;
  try {
    tabStore.set(key, draft);
    if (draft.text) browserStore.set(key, draft);
    else if (isOurs) browserStore.remove(key);
    return true;
  } catch {
    return false;
  }
}

// The composer's content, kept until it is admitted. Each tab has its own, and a new tab starts
// with the latest.

import { browserStore, tabStore } from "../storage.js";

/** `{text, files, sent}`. `sent` is the message that awaits its acknowledgement. */
export function loadDraft(session) {
  const key = `draft:${session}`;
  const inherited = !tabStore.get(key) && browserStore.get(key);
  // It is now this tab's, so emptying the box here also ends it for later tabs.
  if (inherited) saveDraft(session, inherited);
  return inherited || (tabStore.get(key) ?? { text: "", files: [], sent: null });
}

/** Returns whether the browser had room for it. */
export function saveDraft(session, draft) {
  const key = `draft:${session}`;
  const isOurs = JSON.stringify(browserStore.get(key)) === JSON.stringify(tabStore.get(key));
  try {
    tabStore.set(key, draft);
    if (draft.text || draft.files.length) browserStore.set(key, draft);
    else if (isOurs) browserStore.remove(key);
    return true;
  } catch {
    return false;
  }
}

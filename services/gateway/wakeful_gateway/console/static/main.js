// Signs in if the address holds a code, then shows the console or the signed-out page.

import { signIn } from "./api.js";
import { fill, h } from "./dom.js";
import { signedOutPage } from "./pages/signed-out.js";
import { toast } from "./shell/feedback.js";
import { notices } from "./shell/notices.js";
import { keepOverviewFresh } from "./shell/overview.js";
import { route } from "./shell/router.js";
import { listenForShortcuts } from "./shell/shortcuts.js";
import { sidebar, topBar } from "./shell/sidebar.js";
import { browserStore } from "./storage.js";

const codeInAddress = () => /^#code=([\w-]+)/.exec(location.hash)?.[1];

/** Returns why the link did not work, if it did not. */
async function useLink() {
  const code = codeInAddress();
  if (!code) return "";
  history.replaceState(null, "", location.pathname);
  return signIn(code).then(
    () => "",
    (error) => error.message,
  );
}

function showConsole(signal) {
  const view = h("main");
  const skip = h(
    "button.skip",
    { onclick: () => view.querySelector("h1").focus() },
    "Skip to content",
  );
  const stage = h("div.stage", {}, topBar(signal), notices(signal), view);
  fill(document.body, skip, sidebar(signal), stage, toast);
  route(view, signal);
  listenForShortcuts(signal);
  keepOverviewFresh(signal);
}

function showSignedOut(problem) {
  document.title = "Wakeful";
  fill(document.body, signedOutPage(problem));
  // A link opened in another tab signs this one in too.
  const key = browserStore.get("key");
  addEventListener("storage", () => browserStore.get("key") !== key && location.reload());
}

addEventListener("hashchange", () => codeInAddress() && location.reload());
const problem = await useLink();
if (browserStore.get("key")) {
  const signedIn = new AbortController();
  const leave = () => {
    signedIn.abort();
    showSignedOut(problem);
  };
  addEventListener("signedout", leave, { once: true });
  showConsole(signedIn.signal);
} else {
  showSignedOut(problem);
}

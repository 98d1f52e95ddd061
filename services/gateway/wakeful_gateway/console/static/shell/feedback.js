// Questions, messages, and buttons whose failure is never silent.

import { fill, h } from "../dom.js";
import { withCommands } from "../words.js";

export const toast = h("div.toast", { role: "status" });
let fading;

/** A failure stays until it is closed. */
export function say(message, { failure = false } = {}) {
  const close = () => fill(toast);
  clearTimeout(fading);
  fill(toast, h("span", {}, withCommands(message)), h("button.quiet", { onclick: close }, "Close"));
  toast.classList.toggle("failure", failure);
  if (!failure) fading = setTimeout(close, 6000);
}

/** A button that runs `work` once at a time. It is not `disabled`, which would drop the focus. */
export function action(label, work, style = "") {
  const button = h(`button${style}`, { type: "button" }, label);
  button.addEventListener("click", async () => {
    if (button.ariaDisabled) return;
    button.ariaDisabled = true;
    try {
      await work();
    } catch (error) {
      if (error.name !== "AbortError") say(error.message, { failure: true });
    } finally {
      button.ariaDisabled = null;
    }
  });
  return button;
}

/** Resolves to the fields' values if the operator agrees, and else to null. */
export function ask({ title, text, agree, fields = [], danger = false }) {
  const refuse = h(
    "button",
    { type: "button", autofocus: danger, onclick: () => dialog.close() },
    "Cancel",
  );
  const submit = h(danger ? "button.danger" : "button.primary", { value: "yes" }, agree);
  const form = h(
    "form",
    { method: "dialog" },
    h("h2", { id: "question" }, title),
    text && h("p", {}, text),
    fields,
    h("div.buttons", {}, agree && refuse, agree ? submit : h("button", {}, "Close")),
  );
  const dialog = h("dialog", { "aria-labelledby": "question" }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes" ? Object.fromEntries(new FormData(form)) : null);
    });
  });
}

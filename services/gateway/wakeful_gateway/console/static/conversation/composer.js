// The message box. Text leaves it only once it is admitted, and a resend keeps its request id.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { randomId } from "../storage.js";
import { pause } from "../timing.js";
import { loadDraft, saveDraft } from "./draft.js";

const RESEND_SECONDS = 2;

export class Composer {
  #box = h("textarea", { rows: 1, dir: "auto", "aria-label": "Message" });
  #note = h("p.note", { role: "status" });
  #button = h("button.primary", {}, "Send");
  element = h("form.composer.column", {}, this.#note, h("div.box", {}, this.#box, this.#button));
  // The `{request_id, text}` that awaits its acknowledgement.
  #sent;
  #inDoubt = false;

  constructor(session, signal, onAdmitted) {
    Object.assign(this, { session, signal, onAdmitted });
    const { text, sent } = loadDraft(session);
    [this.#box.value, this.#sent] = [text, sent];
    this.#box.placeholder = `Message ${session}`;
    if (sent)
      this.#doubt("This message was not acknowledged. Send it again: it cannot arrive twice.");
    this.#box.addEventListener("input", () => this.#edited());
    this.#box.addEventListener("keydown", (event) => this.#onKey(event));
    this.element.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#send();
    });
  }

  focus() {
    this.#box.focus();
    this.#fit();
  }

  /** Finding the message among the session's inputs is as good as the reply to `Submit`. */
  acknowledge({ request_id }) {
    if (request_id !== this.#sent?.request_id) return;
    this.#box.value = this.#box.value.slice(this.#sent.text.length);
    this.#forget();
    this.#save();
  }

  #onKey(event) {
    if (event.isComposing) return;
    if (event.key === "Escape") this.#box.blur();
    // A phone's keyboard has no Shift-Enter, so there Enter makes a new line.
    if (event.key === "Enter" && !event.shiftKey && !matchMedia("(pointer: coarse)").matches) {
      event.preventDefault();
      this.#send();
    }
  }

  /** Typing on while a message is on its way starts the next. Any other edit makes a new one. */
  #edited() {
    if (this.#inDoubt || !this.#sent || !this.#box.value.startsWith(this.#sent.text))
      this.#forget();
    this.#save();
  }

  async #send() {
    if (!this.#box.value.trim() || this.#sending) return;
    const sent = (this.#sent ??= { request_id: randomId(), text: this.#box.value });
    this.#save();
    this.#sending = true;
    while (this.#sent === sent && !this.signal.aborted) await this.#submit(sent);
  }

  get #sending() {
    return this.#button.hasAttribute("aria-busy");
  }

  set #sending(busy) {
    this.#button.ariaBusy = busy || null;
  }

  async #submit(sent) {
    try {
      const { input } = await call("Submit", { session: this.session, ...sent });
      // Once this view has gone, the draft belongs to the next, which will find the input itself.
      if (this.signal.aborted) return;
      this.acknowledge(input);
      this.onAdmitted(input);
    } catch (error) {
      if (this.#sent !== sent || this.signal.aborted) return;
      if (error.transient) {
        this.#doubt(
          `Not acknowledged yet. ${error.message} Your message is kept, and will be sent again.`,
        );
        await pause(RESEND_SECONDS);
      } else {
        this.#forget();
        this.#save();
        fill(this.#note, `Not sent. ${error.message}`);
      }
    }
  }

  #doubt(why) {
    this.#inDoubt = true;
    fill(this.#note, why);
  }

  #forget() {
    this.#sent = null;
    this.#inDoubt = this.#sending = false;
    fill(this.#note);
  }

  #save() {
    if (!saveDraft(this.session, { text: this.#box.value, sent: this.#sent })) {
      fill(this.#note, "The browser has no room to keep this text through a reload.");
    }
    this.#fit();
  }

  #fit() {
    this.#box.style.height = "auto";
    this.#box.style.height = `${this.#box.scrollHeight}px`;
  }
}

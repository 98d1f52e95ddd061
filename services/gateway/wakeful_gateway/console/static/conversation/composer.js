// The message box. Text and files leave it only once admitted, and a resend keeps its request id.

import { call, secondsFor } from "../api.js";
import { fill, h } from "../dom.js";
import { Attachments, totalSize } from "../files/attachments.js";
import { randomId } from "../storage.js";
import { pause } from "../timing.js";
import { loadDraft, saveDraft } from "./draft.js";

const RESEND_SECONDS = 2;

const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

export class Composer {
  #box = h("textarea", { rows: 1, dir: "auto", "aria-label": "Message" });
  #note = h("p.note", { role: "status" });
  #button = h("button.primary", {}, "Send");
  #attachments;
  // The latest `{request_id, text, files}` that has no acknowledgement. An edit or a refusal makes
  // it `withdrawn`: it is no longer resent, but an earlier try may still have arrived.
  #sent;

  constructor(session, signal, onAdmitted) {
    Object.assign(this, { session, signal, onAdmitted });
    const { text, files, sent } = loadDraft(session);
    [this.#box.value, this.#sent] = [text, sent];
    this.address(session);
    this.#attachments = new Attachments(
      files,
      () => this.#edited(),
      (problem) => this.#tell(problem),
    );
    this.#attachments.listen(this.#box, signal);
    const box = h("div.box", {}, this.#box, this.#attachments.controls, this.#button);
    this.element = h("form.composer.column", {}, this.#note, this.#attachments.element, box);
    if (this.#pending)
      this.#tell("This message was not acknowledged. Send it again: it cannot arrive twice.");
    this.#box.addEventListener("input", () => this.#edited());
    this.#box.addEventListener("keydown", (event) => this.#onKey(event));
    this.element.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#send();
    });
  }

  address(title) {
    this.#box.placeholder = `Message ${title}`;
  }

  focus() {
    this.#box.focus();
    this.#fit();
  }

  /** Finding the message among the session's inputs is as good as the reply to `Submit`. */
  acknowledge({ request_id }) {
    if (request_id !== this.#sent?.request_id) return;
    if (this.#pending || this.#holdsOnly(this.#sent)) {
      this.#box.setRangeText("", 0, this.#sent.text.length);
      this.#attachments.discard(this.#sent.files);
      this.#tell("");
    } else {
      this.#tell("The message arrived as it was before your edit. Sending this makes a second.");
    }
    this.#sent = this.#button.ariaBusy = null;
    this.#save();
  }

  get #pending() {
    return this.#sent && !this.#sent.withdrawn;
  }

  get #content() {
    return { text: this.#box.value, files: structuredClone(this.#attachments.files) };
  }

  #holdsOnly({ text, files }) {
    return same({ text, files }, this.#content);
  }

  #beginsWith({ text, files }) {
    const first = this.#attachments.files.slice(0, files.length);
    return this.#box.value.startsWith(text) && same(files, first);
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

  /** Adding to a message that is on its way starts the next. Any other edit makes a new one. */
  #edited() {
    // Once this view has gone, the draft belongs to the next.
    if (this.signal.aborted) return;
    if (this.#pending && !this.#beginsWith(this.#sent)) this.#withdraw();
    if (!this.#pending) this.#tell("");
    this.#save();
  }

  async #send() {
    const { text, files } = this.#content;
    if (!(text.trim() || files.length) || this.#button.ariaBusy) return;
    const isResend = this.#pending || (this.#sent && this.#holdsOnly(this.#sent));
    const message = isResend ? this.#sent : { request_id: randomId(), text, files };
    const sent = (this.#sent = { ...message, withdrawn: false });
    this.#save();
    this.#button.ariaBusy = true;
    while (this.#sent === sent && !this.signal.aborted) await this.#submit(sent);
  }

  async #submit(sent) {
    const { request_id, text } = sent;
    try {
      const files = await this.#attachments.uploads(sent.files);
      const request = { session: this.session, request_id, text, files };
      const { input } = await call("Submit", request, secondsFor(totalSize(sent.files)));
      // The next view will find the input itself.
      if (this.signal.aborted) return;
      this.acknowledge(input);
      this.onAdmitted(input);
    } catch (error) {
      if (this.#sent !== sent || this.signal.aborted) return;
      if (error.transient) {
        this.#tell(
          `Not acknowledged yet. ${error.message} Your message is kept, and will be sent again.`,
        );
        await pause(RESEND_SECONDS);
      } else {
        this.#withdraw();
        this.#save();
        this.#tell(`Not sent. ${error.message}`);
      }
    }
  }

  #withdraw() {
    this.#sent = { ...this.#sent, withdrawn: true };
    this.#button.ariaBusy = null;
  }

  #tell(text) {
    fill(this.#note, text);
  }

  #save() {
    if (!saveDraft(this.session, { ...this.#content, sent: this.#sent }))
      this.#tell("The browser has no room to keep this text through a reload.");
    this.#fit();
  }

  #fit() {
    this.#box.style.height = "auto";
    this.#box.style.height = `${this.#box.scrollHeight}px`;
  }
}

// Markdown, rendered and cleaned by the gateway. This is the one place where text becomes markup.

import { insist } from "./api.js";
import { h } from "./dom.js";

const MAX_TEXTS = 1000;
const MAX_CHARACTERS = 200_000;
// Anything longer is a log or a file, which reads better as it is.
const LONGEST_TEXT = 100_000;

const policy = globalThis.trustedTypes?.createPolicy("markdown", { createHTML: (html) => html });

export class Markdown {
  #html = new Map();

  constructor(signal) {
    this.signal = signal;
  }

  /** Renders, in as few calls as can be, all that the cards of these inputs show. */
  async prepare(inputs) {
    const speech = inputs.flatMap((input) => input.attempts).flatMap((attempt) => attempt.speech);
    const all = new Set([...inputs, ...speech].map(({ text }) => text));
    const wanted = [...all].filter((text) => !this.#html.has(text) && text.length <= LONGEST_TEXT);
    for (const texts of batches(wanted)) {
      const { html } = await insist("RenderMarkdown", { texts }, this.signal);
      texts.forEach((text, index) => this.#html.set(text, html[index]));
    }
  }

  show(text) {
    const html = this.#html.get(text);
    if (!html) return h("pre", {}, text);
    const element = h("div.markdown", { dir: "auto" });
    element.innerHTML = policy ? policy.createHTML(html) : html;
    return element;
  }
}

function* batches(texts) {
  let batch = [];
  let size = 0;
  for (const text of texts) {
    if (batch.length === MAX_TEXTS || size + text.length > MAX_CHARACTERS) {
      yield batch;
      [batch, size] = [[], 0];
    }
    batch.push(text);
    size += text.length;
  }
  if (batch.length) yield batch;
}

// What the running turn is doing. Fragments may be lost, so the next event replaces them all.

import { fill, h } from "../dom.js";
import { kindOf } from "../feed.js";

const TAIL = 160;
const DOING = {
  PROGRESS_KIND_REASONING: "Thinking",
  PROGRESS_KIND_PROSE: "Writing in its scratchpad",
  PROGRESS_KIND_CALL: "Writing code",
  model_requested: "Asking the model",
  model_failed: "Waiting to ask again",
  cell_started: "Running code",
};
const ENDS = new Set(["model_responded", "cell_finished", "turn_ended"]);

export class Live {
  // Hidden from screen readers, which would read out each fragment.
  element = h("div.live", { "aria-hidden": "true" });
  #kind = "";
  #tail = "";

  constructor() {
    this.#show("");
  }

  take({ event, progress, interrupted }) {
    const kind = event && kindOf(event);
    if (progress)
      this.#show(progress.kind, progress.kind === "PROGRESS_KIND_CALL" ? "" : progress.text);
    else if (interrupted || ENDS.has(kind) || kind in DOING) this.#show(kind);
  }

  #show(kind, text = "") {
    this.#tail = ((kind === this.#kind ? this.#tail : "") + text).slice(-TAIL);
    this.#kind = kind;
    const tail = h("span.tail", {}, h("span", {}, this.#tail));
    fill(this.element, h("span", {}, `${DOING[kind] ?? "Working"}…`), tail);
  }
}

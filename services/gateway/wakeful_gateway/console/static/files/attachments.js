// The files in the composer. Each is read at once, so a resend has the same bytes.

import { h, redraw } from "../dom.js";
import { randomId } from "../storage.js";
import { fileSize } from "../words.js";
import { keptFiles } from "./kept.js";

const MAX_FILES = 10;
const MAX_BYTES = 20 << 20;
const LIMITS = `A message takes up to ${MAX_FILES} files, and ${fileSize(MAX_BYTES)} in all.`;
const TRUST = "A file taints the session unless you mark it as trusted.";

export function totalSize(files) {
  return files.reduce((sum, { size }) => sum + size, 0);
}

function base64Of(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(new Blob([file]));
  });
}

export class Attachments {
  element = h("div.attachments", { tabindex: -1 });
  #picker = h("input", { type: "file", multiple: true, hidden: true });
  controls = [
    h(
      "button.quiet",
      { type: "button", title: LIMITS, onclick: () => this.#picker.click() },
      "Attach",
    ),
    this.#picker,
  ];
  // Promises of what was attached in this view, which serve even if the browser has no room.
  #data = new Map();

  /** `files` are `{id, name, size, trusted}`. `onChange` is told of the operator's edits. */
  constructor(files, onChange, onProblem) {
    Object.assign(this, { files, onChange, onProblem });
    this.#picker.addEventListener("change", () => {
      this.#add(this.#picker.files);
      this.#picker.value = "";
    });
    this.#draw();
  }

  /** Takes what is pasted into `box`, or dropped anywhere, where it would replace the page. */
  listen(box, signal) {
    const ifFiles = (work) => (event) => {
      const { files, types } = event.dataTransfer ?? event.clipboardData;
      // Office programs copy a picture of the text along with it.
      const isText =
        event.clipboardData && types.includes("text/html") && types.includes("text/plain");
      if (isText || !types.includes("Files")) return;
      event.preventDefault();
      work?.(files);
    };
    const add = ifFiles((files) => this.#add(files));
    box.addEventListener("paste", add);
    addEventListener("drop", add, { signal });
    addEventListener("dragover", ifFiles(), { signal });
  }

  /** As `Submit` takes them. */
  uploads(files) {
    const upload = async ({ id, name, trusted }) => {
      const data = await (this.#data.get(id) ?? keptFiles.get(id));
      if (data == null) throw new Error(`The browser no longer has ${name}. Attach it afresh.`);
      return { name, data, trusted };
    };
    return Promise.all(files.map(upload));
  }

  discard(files) {
    const ids = new Set(files.map(({ id }) => id));
    this.files = this.files.filter(({ id }) => !ids.has(id));
    for (const id of ids) {
      // It may still be on its way into storage, or have found no room there.
      Promise.allSettled([this.#data.get(id)])
        .then(() => keptFiles.remove(id))
        .catch(console.warn);
      this.#data.delete(id);
    }
    this.#draw();
  }

  #add(chosen) {
    const refused = [];
    for (const file of chosen) {
      const entry = { id: randomId(), name: file.name, size: file.size, trusted: false };
      const files = [...this.files, entry];
      if (files.length > MAX_FILES || totalSize(files) > MAX_BYTES) refused.push(file.name);
      else {
        this.files = files;
        this.#data.set(entry.id, this.#keep(entry, file));
      }
    }
    this.#draw();
    this.onChange();
    if (refused.length) this.onProblem(`Not attached: ${refused.join(", ")}. ${LIMITS}`);
  }

  async #keep(entry, file) {
    const data = await base64Of(file).catch(() => null);
    if (data === null) {
      this.#remove(entry);
      this.onProblem(`Not attached: ${entry.name} cannot be read as a file.`);
    } else {
      const noRoom = `The browser has no room to keep ${entry.name} through a reload.`;
      await keptFiles.set(entry.id, data).catch(() => this.onProblem(noRoom));
    }
    return data;
  }

  #remove(entry) {
    this.discard([entry]);
    this.onChange();
  }

  #row(entry) {
    const onchange = ({ target }) => {
      entry.trusted = target.checked;
      this.onChange();
    };
    const { id, name, size, trusted } = entry;
    const tick = { type: "checkbox", checked: trusted, "aria-label": `Trusted: ${name}`, onchange };
    const remove = { type: "button", value: id, "aria-label": `Remove ${name}` };
    return h(
      "li",
      {},
      h("bdi", {}, name),
      h("small.wide-only", {}, fileSize(size)),
      h("label.check", {}, h("input", tick), "Trusted"),
      h("button.quiet", { ...remove, onclick: () => this.#remove(entry) }, "Remove"),
    );
  }

  #draw() {
    const rows = () => this.files.map((entry) => this.#row(entry));
    const ids = this.files.map(({ id }) => id);
    redraw(this.element, ids, () =>
      ids.length ? [h("ul", {}, rows()), h("p.aside", {}, `${TRUST} ${LIMITS}`)] : [],
    );
  }
}

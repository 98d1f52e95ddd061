// The files of an input or of speech. Each can be saved, and plain images also show.

import { call, insist, secondsFor } from "../api.js";
import { h } from "../dom.js";
import { action } from "../shell/feedback.js";
import { fileSize } from "../words.js";
import { bytesOf, saveAs } from "./saving.js";

// Not SVG, which can hold script.
const INLINE = new Set(["image/png", "image/jpeg", "image/gif", "image/webp"]);

function whenInView(element, work) {
  const observer = new IntersectionObserver((entries) => {
    if (!entries.some(({ isIntersecting }) => isIntersecting)) return;
    observer.disconnect();
    work();
  });
  observer.observe(element);
}

async function picture(request, { name, media_type: type, size }, signal) {
  const { data } = await insist("GetFile", request, signal, secondsFor(size));
  const src = URL.createObjectURL(new Blob([bytesOf(data)], { type }));
  const image = h("img", { src, alt: name });
  await image.decode().finally(() => URL.revokeObjectURL(src));
  return image;
}

function shownFile(session, file, signal) {
  const request = { session, sha256: file.sha256 };
  async function save() {
    const { data } = await call("GetFile", request, secondsFor(file.size));
    saveAs(file.name, [bytesOf(data)]);
  }
  const button = action([h("bdi", {}, file.name), h("small", {}, fileSize(file.size))], save);
  button.ariaLabel = button.title = `Download ${file.name}`;
  const figure = h("figure", {}, button);
  if (INLINE.has(file.media_type)) {
    whenInView(figure, async () => {
      const unshown = () => h("small", {}, "This image cannot be shown.");
      figure.prepend(await picture(request, file, signal).catch(unshown));
    });
  }
  return figure;
}

export function shownFiles(session, files, signal) {
  const shown = files.map((file) => shownFile(session, file, signal));
  return shown.length > 0 && h("div.files", {}, shown);
}

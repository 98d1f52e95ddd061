// Bytes from the gateway, and how they reach the operator's disk.

import { h } from "../dom.js";

export function bytesOf(base64) {
  const text = atob(base64);
  return new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
}

/** A blob's address has the console's origin, so its type must be one that no browser shows. */
export function saveAs(name, parts) {
  const href = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

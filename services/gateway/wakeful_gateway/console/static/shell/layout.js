// The frame that every view shares.

import { fill, h } from "../dom.js";

export function header(title, ...controls) {
  return retitle(h("header.view-header", {}, h("h1", { tabindex: -1 }), controls), title);
}

export function retitle(heading, title) {
  document.title = `${title} · Wakeful`;
  fill(heading.querySelector("h1"), title);
  return heading;
}

/** A header over a scrolling column. The keyboard starts at the heading. */
export function page(root, heading, ...content) {
  fill(root, heading, h("div.scroller", {}, h("div.column.page", {}, content)));
  heading.querySelector("h1").focus();
}

export function emptyState(title, ...text) {
  return h("div.empty", {}, h("h2", {}, title), h("p", {}, text));
}

// One release's files.

import { call } from "../api.js";
import { facts, h } from "../dom.js";
import { links } from "../links.js";
import { header, page } from "../shell/layout.js";
import { releaseFile, shortId } from "./contents.js";

export async function releasePage(root, signal, release_id) {
  const { release } = await call("GetRelease", { release_id });
  signal.throwIfAborted();
  const back = h("a.button.quiet", { href: links.behavior }, "History");
  page(
    root,
    header(`Release ${shortId(release.id)}`, back),
    facts([["Id", h("code", {}, release.id)]]),
    h("section.panel", {}, h("h2", {}, "Files"), release.files.map(releaseFile)),
  );
}

// What is in a release: its files, its diff and its receipt. The agent may have written any of it.

import { disclosure, h } from "../dom.js";
import { spelledOut } from "../effects/exact.js";
import { bytesOf } from "../files/saving.js";
import { links } from "../links.js";
import { badge, fileSize, number } from "../words.js";

const FILE_NAMES = /^--- [^\n]*\n\+\+\+ [^\n]*\n/;
const LINE_KINDS = { "+": ".added", "-": ".removed", "@": ".hunk" };

export const shortId = (id) => id.slice(0, 12);

export function releaseLink(id) {
  return h("a.release", { href: links.release(id) }, shortId(id));
}

/** Tabs are ordinary in code. Whatever else is invisible is marked. */
function code(text) {
  return spelledOut(text.replaceAll("\t", "    "));
}

/** Neighbouring lines of one kind share an element. */
function runsOf(diff) {
  const runs = [];
  for (const line of diff.replace(FILE_NAMES, "").split(/(?<=\n)/)) {
    const kind = LINE_KINDS[line[0]] ?? "";
    if (runs.at(-1)?.kind === kind) runs.at(-1).text += line;
    else runs.push({ kind, text: line });
  }
  return runs.map(({ kind, text }) => h(`span${kind}`, {}, code(text)));
}

export function fileDiff({ path, diff }) {
  const names = FILE_NAMES.exec(diff)?.[0] ?? "";
  const fate = names.startsWith("--- /dev/null\n")
    ? " · new"
    : names.endsWith("+++ /dev/null\n") && " · removed";
  const runs = runsOf(diff);
  return h(
    "div.block",
    {},
    h("small", {}, spelledOut(path), fate),
    runs.length > 0 && h("pre.diff", { tabindex: 0 }, runs),
  );
}

export function releaseFile({ path, data }) {
  const bytes = bytesOf(data);
  const summary = [h("code", {}, spelledOut(path)), " ", h("small", {}, fileSize(bytes.length))];
  return disclosure(summary, () =>
    bytes.includes(0)
      ? h("p.aside", {}, "This is not text.")
      : h("pre", { tabindex: 0 }, code(new TextDecoder().decode(bytes))),
  );
}

export function receiptOf({ results }) {
  const passed = results.filter((result) => result.passed).length;
  const row = ({ name, passed, detail }) =>
    h(
      "li",
      {},
      passed ? badge("replied", "Passed") : badge("failed", "Failed"),
      h("div", {}, spelledOut(name), detail && h("pre", {}, code(detail))),
    );
  return disclosure(`Checks · ${number(passed)} of ${number(results.length)} passed`, () =>
    h("ul.receipt", {}, results.map(row)),
  );
}

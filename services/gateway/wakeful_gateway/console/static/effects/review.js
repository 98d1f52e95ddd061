// A change to the agent's behavior: why it waits, what proves it, and its diff.

import { fileDiff } from "../behavior/contents.js";
import { facts, h } from "../dom.js";
import { spelledOut } from "./exact.js";

const lines = (texts) => texts.map((text) => h("div", {}, spelledOut(text)));

export function reviewed({ reservations, proof, findings, files }) {
  const about = [
    reservations.length && ["Why ask", lines(reservations)],
    ["Proof", proof.length ? lines(proof) : "None: no check tells it from the active release."],
    findings.length && ["Effect", lines(findings)],
  ];
  return h("div.stack", {}, files.map(fileDiff), facts(about.filter(Boolean)));
}

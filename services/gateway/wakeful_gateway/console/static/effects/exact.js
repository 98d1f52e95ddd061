// Text that the operator must judge, shown so that nothing in it hides.

import { h } from "../dom.js";

const UNSEEN = /((?:(?![ \n])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])+)/u;
const JSON_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|\{\}|\[\]|[{}[\],]/g;
const DEEPEST_INDENT = 10;

function codePoint(character) {
  return `U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
}

/** Invisible and direction-changing characters become their marked code points. */
export function spelledOut(text) {
  const element = h("bdi", { dir: "ltr" });
  text.split(UNSEEN).forEach((part, index) => {
    element.append(index % 2 ? h("mark", {}, Array.from(part, codePoint).join(" ")) : part);
  });
  return element;
}

/** Only adds white space. Parsing would round a long number, such as an account's. */
export function indented(json) {
  let depth = 0;
  const newLine = (deeper) => `\n${"  ".repeat(Math.min((depth += deeper), DEEPEST_INDENT))}`;
  return json.replace(JSON_TOKEN, (token, at) => {
    if (token === "{" || token === "[") return token + newLine(1);
    if (token === "}" || token === "]") return newLine(-1) + token;
    // The space that follows a comma ends the indent.
    if (token === ",") return token + newLine(0).slice(0, json[at + 1] === " " ? -1 : undefined);
    return token;
  });
}

// How to sign in.

import { h } from "../dom.js";
import { ICON } from "../links.js";

export function signedOutPage(problem) {
  return h(
    "main.signed-out",
    {},
    h("img", { src: ICON, alt: "" }),
    h("h1", {}, "Sign in to Wakeful"),
    problem && h("p.problem", { role: "alert" }, problem),
    h("p", {}, "On the machine that runs Wakeful, run"),
    h("pre", {}, "wakeful open"),
    h("p.aside", {}, "It makes a link that signs one browser in, once."),
  );
}

// Builds elements. A string always becomes text, never markup.

/** `h("a.quiet", {href, onclick}, ...children)`. Empty attributes and children are left out. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null)
      element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

const drawn = new WeakMap();

/** Draws `element` again only if `data` has changed, and keeps the keyboard's place in it. */
export function redraw(element, data, draw) {
  const signature = JSON.stringify(data);
  if (drawn.get(element) === signature) return;
  drawn.set(element, signature);
  const focused = document.activeElement;
  const hadFocus = element.contains(focused);
  fill(element, draw());
  if (!hadFocus || focused === element) return;
  const twin = [...element.querySelectorAll("a, button")].find((control) =>
    control.href
      ? control.href === focused.href
      : control.textContent === focused.textContent && control.value === focused.value,
  );
  (twin ?? element).focus({ preventScroll: true });
}

/** Gives `parent` these children. Those already in order stay put, and so keep their focus. */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = child.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

export function field(label, control, hint) {
  return h(
    "div.field",
    {},
    h("label", {}, h("span", {}, label), control),
    hint && h("small", {}, hint),
  );
}

export function facts(pairs) {
  return h(
    "dl.facts",
    {},
    pairs.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}

export function table(headings, rows) {
  const head = h(
    "tr",
    {},
    headings.map((heading) => h("th", { scope: "col" }, heading)),
  );
  const body = rows.map((row) =>
    h(
      "tr",
      {},
      row.map((cell) => h("td", {}, cell)),
    ),
  );
  return h("div.table", {}, h("table", {}, h("thead", {}, head), h("tbody", {}, body)));
}

/** A `details` whose content is built when it is first opened. */
export function disclosure(summary, content) {
  const details = h("details", {}, h("summary", {}, summary));
  details.addEventListener("toggle", () => details.append(content()), { once: true });
  return details;
}

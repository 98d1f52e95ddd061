// JSON in the browser's storage. Behind a proxy, two consoles may share an origin.

function store(area) {
  const named = (key) => `wakeful:${location.pathname}:${key}`;
  return {
    get: (key) => JSON.parse(area.getItem(named(key))),
    set: (key, value) => area.setItem(named(key), JSON.stringify(value)),
    remove: (key) => area.removeItem(named(key)),
  };
}

export const browserStore = store(localStorage);
export const tabStore = store(sessionStorage);

/** `crypto.randomUUID` is missing over plain HTTP on any host but this one. */
export function randomId() {
  return crypto
    .getRandomValues(new BigUint64Array(2))
    .reduce((id, part) => id + part.toString(36), "");
}

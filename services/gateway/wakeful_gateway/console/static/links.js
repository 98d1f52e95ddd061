// The console's addresses. `shell/router.js` reads them.

export const links = {
  session: (name) => `#/session/${encodeURIComponent(name)}`,
  input: (id, tab = "scratchpad") => `#/input/${id}/${tab}`,
  sessions: "#/sessions",
  schedules: "#/schedules",
  inbox: "#/inbox",
  memory: "#/memory",
  behavior: "#/behavior",
  release: (id) => `#/release/${id}`,
  cases: "#/cases",
  case: (id) => `#/case/${id}`,
  spend: "#/spend",
  status: "#/status",
  setup: "#/setup",
};

export const ICON = new URL("icon.svg", import.meta.url).href;

export function go(link) {
  location.hash = link;
}

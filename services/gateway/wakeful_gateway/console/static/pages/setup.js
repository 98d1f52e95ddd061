// Chooses the model. The gateway tests the route before it saves it.

import { call, insist } from "../api.js";
import { field, fill, h } from "../dom.js";
import { go, links } from "../links.js";
import { say } from "../shell/feedback.js";
import { header, page } from "../shell/layout.js";
import { onOverview, overview, refreshOverview, settingsOf } from "../shell/overview.js";
import { withCommands } from "../words.js";

// A local model may have to be loaded first.
export const ROUTE_TEST_SECONDS = 600;

const APIS = {
  chat: "Chat completions, OpenAI-compatible",
  responses: "OpenAI Responses",
  messages: "Anthropic Messages",
};

export function routeOf({ "model.name": name, "model.base_url": url }) {
  return name && url ? `${name} at ${url}` : "";
}

/** The fields for one preset, and a function that reads them. */
function routeFields(preset) {
  const plain = { required: true, spellcheck: "false", autocapitalize: "off" };
  const url = h("input", {
    ...plain,
    type: "url",
    value: preset.base_url,
    placeholder: "https://host/v1",
  });
  const model = h("input", { ...plain, value: preset.model });
  const option = ([value, name]) => h("option", { value, selected: value === preset.api }, name);
  const api = h("select", {}, Object.entries(APIS).map(option));
  const key = h("input", { type: "password", autocomplete: "off" });
  const found = h("input", { type: "checkbox", checked: preset.key_found });
  const offer = h(
    "label.check",
    {},
    found,
    h("span", {}, "Use the key found in ", h("code", {}, preset.key_variable)),
  );
  const keyLabel = preset.needs_key ? "API key" : "API key, if it needs one";
  const keyField = field(keyLabel, key, "It is stored in a file that only you can read.");
  const usesFound = () => !offer.hidden && found.checked;

  function showKeyChoice() {
    // A key from the environment goes only to its own provider.
    offer.hidden = !preset.key_found || url.value !== preset.base_url;
    keyField.hidden = usesFound();
    key.required = preset.needs_key && !usesFound();
  }

  for (const control of [url, found]) control.addEventListener("input", showKeyChoice);
  showKeyChoice();
  const read = () => ({
    preset: preset.id,
    base_url: url.value,
    model: model.value,
    api: api.value,
    api_key: usesFound() ? "" : key.value,
    use_found_key: usesFound(),
  });
  const route = [field("Base URL", url), field("Protocol", api), field("Model", model)];
  return { fields: [route, offer, keyField], read };
}

/** The provider in use, or else one whose key is at hand, with the route to fill in. */
function suggestion(presets, settings) {
  const { "model.base_url": base_url, "model.name": model, "model.api": api } = settings;
  if (!base_url) return presets.find((preset) => preset.key_found) ?? presets[0];
  const known = presets.find((preset) => preset.base_url === base_url);
  return { ...(known ?? presets.find(({ id }) => id === "custom")), base_url, model, api };
}

function setupForm(presets, suggested, signal) {
  const [fields, verdict, save] = [
    h("div.stack"),
    h("p", { role: "status" }),
    h("button.primary", {}, "Test and save"),
  ];
  let route;

  function choose(preset) {
    route = routeFields(preset);
    fill(fields, route.fields);
    report("", "");
  }

  function report(text, tone) {
    fill(verdict, withCommands(text)).className = tone;
  }

  function choice(preset) {
    const radio = h("input", {
      type: "radio",
      name: "preset",
      checked: preset.id === suggested.id,
      onchange: () => choose(preset),
    });
    return h(
      "label.choice",
      {},
      radio,
      h("span", {}, preset.label),
      preset.key_found && h("small", {}, "key found"),
    );
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (save.hasAttribute("aria-busy")) return;
    save.setAttribute("aria-busy", "true");
    report("Asking the model for a real tool call…", "aside");
    try {
      const { restarting, detail } = await call("ConfigureModel", route.read(), ROUTE_TEST_SECONDS);
      refreshOverview();
      if (!restarting) return report(detail, "success");
      say("The model works. Wakeful is restarting with it, and held messages will run.");
      if (!signal.aborted) go(links.session("main"));
    } catch (error) {
      report(error.message, "problem");
    } finally {
      save.removeAttribute("aria-busy");
    }
  }

  choose(suggested);
  const providers = h(
    "fieldset",
    {},
    h("legend", {}, "Provider"),
    h("div.choices", {}, presets.map(choice)),
  );
  return h("form.stack", { onsubmit }, providers, fields, verdict, h("div.buttons", {}, save));
}

export async function setupPage(root, signal) {
  const { presets } = await insist("ListPresets", {}, signal);
  if (!overview.status) await refreshOverview();
  signal.throwIfAborted();
  const current = h("p.lead");
  const suggested = suggestion(presets, settingsOf("turns"));
  page(root, header("Model"), current, setupForm(presets, suggested, signal));
  onOverview(signal, () => {
    const route = routeOf(settingsOf("turns"));
    const now = route ? `Wakeful is using ${route}.` : "Choose the model that Wakeful thinks with.";
    fill(current, `${now} A new route is tested with a real tool call before it is saved.`);
  });
}

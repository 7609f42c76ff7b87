// A form that makes one call of the API, and shows it as curl.

import { address, send } from "../api.js";
import { curl } from "../curl.js";
import { fill, h } from "../dom.js";
import { bytes } from "../format.js";
import { field, textInput } from "../parts/fields.js";
import { badge } from "../parts/layout.js";
import { attempt } from "../parts/messages.js";
import { copyable, save } from "../parts/taking.js";
import { resolved } from "./schema.js";

const MOST_SHOWN = 200_000;

export function trial(call, schemas) {
  const values = { path: {}, query: {} };
  const parameters = (call.parameters ?? []).filter((each) => each.in in values);
  const content = call.requestBody?.content ?? {};
  const json = content["application/json"];
  const text =
    json &&
    h(
      "textarea.code",
      { rows: 8, spellcheck: "false" },
      JSON.stringify(example(json, schemas), null, 2),
    );
  const picker = "application/octet-stream" in content && h("input", { type: "file" });
  const outcome = h("div.stack");

  const onsubmit = attempt(outcome, async () => {
    const route = call.route
      .slice(1)
      .replace(/{(\w+)}/g, (_, name) => encodeURIComponent(values.path[name]));
    const url = address(route, values.query);
    const file = picker && picker.files[0];
    const command = curl(
      call.method,
      url,
      file ? { filename: file.name } : { json: text && JSON.parse(text.value) },
    );
    const headers = { "Content-Type": file ? "application/octet-stream" : "application/json" };
    const reply = await send(url, { method: call.method, headers, body: file || text?.value });
    fill(
      outcome,
      h("p", badge(reply.ok ? "succeeded" : "failed", `${reply.status} ${reply.statusText}`)),
      await shown(await reply.blob(), call.operationId),
      copyable(command),
    );
  });

  return h(
    "form.card",
    { onsubmit },
    h("h2", "Try it"),
    h("p.caption", "The call is real, and acts on this service."),
    h(
      "div.fields",
      parameters.map((each) =>
        field(each.name, textInput(values[each.in], each.name, { required: each.required })),
      ),
    ),
    text && field("JSON body", text),
    picker && field("Or a file as the body", picker),
    h("div.actions", h("button.primary", "Send")),
    outcome,
  );
}

function example(content, schemas) {
  const { examples, required = [], properties } = resolved(content.schema, schemas);
  const least = Object.fromEntries(
    required.map((name) => [name, properties[name].examples?.[0] ?? ""]),
  );
  return (
    content.example ?? Object.values(content.examples ?? {})[0]?.value ?? examples?.[0] ?? least
  );
}

async function shown(body, filename) {
  if (!body.size) return null;
  if (body.size > MOST_SHOWN || !/json|text/.test(body.type)) {
    return h(
      "div.actions",
      h(
        "button",
        { type: "button", onclick: () => save(body, filename) },
        `Save the reply, ${bytes(body.size)}`,
      ),
    );
  }
  const text = await body.text();
  return h(
    "pre",
    { tabindex: 0 },
    /json($|;)/.test(body.type) ? JSON.stringify(JSON.parse(text), null, 2) : text,
  );
}

// The API's reference, drawn from the service's own OpenAPI document.

import { get, path, request } from "../api.js";
import { h } from "../dom.js";
import { sentence } from "../format.js";
import { badge, card, heading } from "../parts/layout.js";
import { attempt } from "../parts/messages.js";
import { save } from "../parts/taking.js";
import { fieldsOf, prose, schemaView } from "./schema.js";
import { trial } from "./trial.js";

export async function docsPage(_signal, id) {
  const api = await get("openapi.json");
  const calls = Object.entries(api.paths).flatMap(([route, methods]) =>
    Object.entries(methods).map(([method, call]) => ({
      ...call,
      route,
      method: method.toUpperCase(),
    })),
  );
  const call = calls.find((each) => each.operationId === id);
  return call ? callPage(call, api.components.schemas) : indexPage(api.info, calls);
}

function signature({ method, route }) {
  return [badge(`method.${method.toLowerCase()}`, method), " ", h("code", route)];
}

function indexPage(info, calls) {
  const failure = h("div");
  const onclick = attempt(failure, async () =>
    save(await (await request("openapi.json")).blob(), "openapi.json"),
  );
  const entry = (call) =>
    h(
      "li",
      h(
        "a",
        { href: path`#/docs/${call.operationId}` },
        h("span", signature(call)),
        h(
          "span.caption",
          prose(call.description?.split(/(?<=\.)\s/)[0] ?? sentence(call.summary.toLowerCase())),
        ),
      ),
    );
  return [
    heading(
      "API",
      [info.summary, `Version ${info.version}`],
      h("button", { onclick }, "OpenAPI document"),
    ),
    failure,
    Array.from(
      Map.groupBy(calls, (call) => call.tags?.[0] ?? "other"),
      ([tag, group]) => card(sentence(tag), null, h("ul.calls", group.map(entry))),
    ),
  ];
}

function callPage(call, schemas) {
  const contents = ({ content = {} }) =>
    Object.entries(content).map(([type, { schema, itemSchema }]) => [
      h("h3", h("code", type)),
      schemaView(schema ?? itemSchema ?? {}, schemas),
    ]);
  const replies = Object.entries(call.responses);
  const errors = replies.filter(([status]) => status >= 400);
  const parameters = call.parameters?.map((each) => ({
    ...each,
    schema: { description: each.description, ...each.schema },
  }));
  return [
    heading(
      signature(call),
      [prose(call.description ?? call.summary)],
      h("a.button", { href: "#/docs" }, "All calls"),
    ),
    h(
      "div.halves",
      h(
        "div.stack",
        parameters && card("Parameters", null, fieldsOf(parameters, schemas)),
        call.requestBody && card("Body", null, contents(call.requestBody)),
        replies
          .filter(([status]) => status < 400)
          .map(([status, reply]) => card(`Reply: ${status}`, null, contents(reply))),
        card(
          "Errors",
          ["Each is a problem whose ", h("code", "detail"), " names the cause and the fix."],
          h(
            "dl.terms",
            errors.map(([status, reply]) => [h("dt", status), h("dd", reply.description)]),
          ),
        ),
      ),
      trial(call, schemas),
    ),
  ];
}

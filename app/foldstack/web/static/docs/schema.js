// A JSON schema as a list of fields. Nested objects open on demand, so recursion ends.

import { h } from "../dom.js";
import { folded } from "../parts/layout.js";

export function prose(text) {
  return text.split("`").map((part, i) => (i % 2 ? h("code", part) : part));
}

export function resolved(schema, schemas) {
  return schema.$ref ? { ...schemas[schema.$ref.split("/").pop()], ...schema } : schema;
}

export function schemaView(schema, schemas) {
  const { properties, required = [] } = resolved(schema, schemas);
  if (!properties) return [h("p.caption", typeOf(schema, schemas)), nested(schema, schemas)];
  const fields = Object.entries(properties).map(([name, each]) => ({
    name,
    schema: each,
    required: required.includes(name),
  }));
  return fieldsOf(
    fields.sort((a, b) => b.required - a.required),
    schemas,
  );
}

/** Each field is `{name, schema, required, in}`. */
export function fieldsOf(fields, schemas) {
  const field = ({ name, schema, required, in: place }) => {
    const { description, default: preset } = resolved(schema, schemas);
    const notes = [typeOf(schema, schemas), place && `in ${place}`, required && "required"];
    if (preset !== undefined && typeof preset !== "object") notes.push(`default ${preset}`);
    return h(
      "li",
      h("p", h("code", name), " ", h("small", notes.filter(Boolean).join(" · "))),
      description && h("p.caption", prose(description)),
      nested(schema, schemas),
    );
  };
  return h("ul.schema", fields.map(field));
}

function nested(schema, schemas) {
  const objects = new Map(
    objectsIn(schema, schemas).map((object) => [object.title ?? "Fields", object]),
  );
  const each = () =>
    Array.from(objects, ([title, object]) => folded(title, () => schemaView(object, schemas)));
  return objects.size > 2 ? folded(`${objects.size} kinds of object`, each) : each();
}

function objectsIn(given, schemas) {
  const schema = resolved(given, schemas);
  if (schema.properties) return [schema];
  const inner = schema.anyOf ?? schema.oneOf ?? [schema.items, schema.additionalProperties];
  return inner.filter((each) => each instanceof Object).flatMap((each) => objectsIn(each, schemas));
}

function typeOf(given, schemas) {
  const schema = resolved(given, schemas);
  const options = schema.anyOf ?? schema.oneOf;
  if (options) return [...new Set(options.map((each) => typeOf(each, schemas)))].join(" or ");
  if (schema.enum || "const" in schema)
    return (schema.enum ?? [schema.const]).map((value) => JSON.stringify(value)).join(", ");
  if (schema.items) return `list of ${typeOf(schema.items, schemas)}`;
  return schema.format === "binary" ? "file" : (schema.type ?? "any value");
}

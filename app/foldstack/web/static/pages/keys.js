// Making and revoking keys for a team.

import { get, path, post, remove } from "../api.js";
import { fill, h } from "../dom.js";
import { confirmed } from "../parts/confirm.js";
import { copyable } from "../parts/export.js";
import { field, select, textInput } from "../parts/fields.js";
import { card, clipped, heading, named, table } from "../parts/layout.js";
import { attempt, warnings } from "../parts/messages.js";
import { choicesOf, ROLES } from "../words.js";
import { created } from "./lists.js";

const MOST_LISTED = 1000;

export async function keysPage() {
  const [list, secret, failure] = [h("div.stack"), h("div.stack"), h("div")];
  let shownId = null;

  async function relist() {
    const { items } = await get("keys", { limit: MOST_LISTED });
    if (!items.some(({ id }) => id === shownId)) fill(secret);
    fill(
      list,
      keysTable(items, (key) => attempt(failure, () => revoke(key).then(relist))),
    );
  }

  function onMade(key) {
    shownId = key.id;
    fill(secret, secretCard(key)).querySelector("button").focus();
    return relist();
  }

  await relist();
  const caption = "Keys that are set where the service starts are not listed.";
  return [
    heading("Keys", ["Give each person or program its own, so that one can be revoked alone."]),
    h(
      "div.beside",
      keyForm(onMade),
      h("div.stack", secret, card("Keys in use", caption, failure, list)),
    ),
  ];
}

function keyForm(onMade) {
  const wanted = { role: "predict" };
  const [failure, meaning] = [h("div"), h("span", ROLES[wanted.role].meaning)];
  const name = textInput(wanted, "name", { required: true, maxlength: 100, pattern: ".*\\S.*" });
  const onchange = () => fill(meaning, ROLES[wanted.role].meaning);
  const onsubmit = attempt(failure, async () => {
    const key = await post("keys", wanted);
    name.value = "";
    await onMade(key);
  });
  return h(
    "form.card",
    { onsubmit },
    h("h2", "New key"),
    field("Who will use it", name),
    field("Role", select(wanted, "role", choicesOf(ROLES), { onchange }), meaning),
    failure,
    h("button.primary", "Make the key"),
  );
}

function secretCard(key) {
  const title = ["The key for ", named(key.name)];
  const caption = "Copy it now. It is not stored, so it cannot be shown again.";
  return card(title, caption, copyable(key.key), warnings(key.warnings));
}

function keysTable(keys, revoking) {
  if (!keys.length) return h("p", "None yet.");
  const action = (key) =>
    h(
      "button.quiet.small",
      { onclick: revoking(key), "aria-label": `Revoke ${key.name}` },
      "Revoke",
    );
  const columns = [
    { title: "Used by", cell: (key) => clipped(key.name) },
    { title: "Role", cell: (key) => ROLES[key.role].label },
    created,
    { title: h("span.unseen", "Actions"), kind: "numeric", cell: action },
  ];
  return table(columns, keys, 20);
}

async function revoke(key) {
  const consequence = "It stops working at once. This cannot be undone.";
  if (await confirmed(`Revoke the key for ${key.name}?`, consequence, "Revoke")) {
    await remove(path`keys/${key.id}`);
  }
}

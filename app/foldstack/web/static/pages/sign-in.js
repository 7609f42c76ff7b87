import { send, session } from "../api.js";
import { h } from "../dom.js";
import { refresh } from "../links.js";
import { field } from "../parts/fields.js";
import { attempt } from "../parts/messages.js";

const WRONG = "That is not this service's key.";
const REFUSALS = { 401: WRONG, 403: "That key can only predict; this page needs the API key." };

export function signInPage() {
  session.signOut();
  const input = h("input", {
    type: "password",
    required: true,
    autocomplete: "current-password",
    "data-first": true,
  });
  const failure = h("div");
  const onsubmit = attempt(failure, async () => {
    const key = input.value.trim();
    if (/[^ -~]/.test(key)) throw new Error(WRONG); // A header could not carry it.
    const { status } = await send("jobs", {
      query: { limit: 0 },
      headers: { Authorization: `Bearer ${key}` },
    });
    if (status in REFUSALS) throw new Error(REFUSALS[status]);
    session.signIn(key);
    refresh();
  });
  return h(
    "form.card.alone",
    { onsubmit },
    h("h1", "Sign in"),
    field("API key", input, [
      "It is ",
      h("code", "FOLDSTACK_API_KEY"),
      ". If that is not set, the service made a key when it ",
      "first started, and its log says where. The key stays in this tab until you close it.",
    ]),
    failure,
    h("button.primary", "Sign in"),
  );
}

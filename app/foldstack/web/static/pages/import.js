// Adding a model's file from another service, or from the library.

import { read, upload } from "../api.js";
import { h } from "../dom.js";
import { toModel } from "../links.js";
import { confirmed } from "../parts/confirm.js";
import { field, textInput } from "../parts/fields.js";
import { uploader } from "../parts/uploader.js";
import { FIELDS } from "../words.js";

export function importPage(signal) {
  const chosen = {};

  async function send(file, transfer, force = false) {
    const query = { name: (chosen.name?.trim() || nameOf(file)).normalize(), force };
    try {
      location.hash = toModel(await upload("models", file, { ...transfer, query }).then(read));
    } catch (error) {
      // A name whose versions were all deleted may still have clients.
      if (error.status !== 409 || force) throw error;
      if (await confirmed("Import it anyway?", error.message, "Import")) {
        await send(file, transfer, true);
      }
    }
  }

  return h(
    "section.card.alone",
    h("h1", "Import a model"),
    h("p", "Download a model's file from its report on another service, and add it here."),
    field(
      FIELDS.name,
      textInput(chosen, "name", { maxlength: 100, placeholder: "From the file's name" }),
      "If the name is taken, this becomes its next version, and goes live only when you promote it.",
    ),
    uploader("Drop a model's file", signal, send, { isTable: false }),
  );
}

/** A download is called `churn-2.joblib`, and a browser may add ` (1)` to that. */
function nameOf(file) {
  return file.name.replace(/(-\d+)?( ?\(\d+\))?(\.\w+)?$/, "");
}

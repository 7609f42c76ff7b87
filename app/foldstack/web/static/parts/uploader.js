// Choosing or dropping a file, sending it, and putting a refusal right.

import { fill, h, svg } from "../dom.js";
import { bytes } from "../format.js";
import { folded, named } from "./layout.js";
import { problem, retrying } from "./messages.js";
import { asQuery, readingFixes, readingForm, withChanges } from "./reading.js";

/**
 * `send(file, transfer)` does the work, and passes `transfer` on to `upload`. What it returns is
 * shown under the drop zone. Only a table can be read in other ways.
 */
export function uploader(label, signal, send, { isTable = true } = {}) {
  const outcome = h("div.stack", { "aria-live": "polite" });
  let current = new AbortController();

  async function start(file, options = {}) {
    current.abort();
    const mine = (current = new AbortController());
    const bar = h("progress", { value: 0, "aria-label": "Upload" });
    const doing = h("span", "Sending");
    const onProgress = (share) => {
      bar.value = share;
      if (share < 1) return;
      bar.removeAttribute("value");
      doing.textContent = "Working on";
    };
    const stop = h(
      "button.quiet",
      { type: "button", onclick: () => (mine.abort(), fill(outcome)) },
      "Stop",
    );
    fill(
      outcome,
      h("div.sending", h("p", doing, " ", named(file.name), ` (${bytes(file.size)})`), stop, bar),
    );

    const transfer = {
      query: asQuery(options),
      onProgress,
      signal: AbortSignal.any([signal, mine.signal]),
    };
    const retry = (changes) => start(file, withChanges(options, changes));
    const result = await send(file, transfer).then(
      (shown) => shown && [shown, otherReading([], options, retry)],
      (error) => refusal(error, options, retry, isTable),
    );
    if (!transfer.signal.aborted) fill(outcome, result);
  }

  const input = h("input.unseen", {
    type: "file",
    onchange: () => {
      if (input.files.length) start(input.files[0]);
      input.value = ""; // This lets the same file be chosen again.
    },
  });
  const zone = h(
    "label.drop",
    {
      ondragover: () => zone.classList.add("over"),
      ondragleave: () => zone.classList.remove("over"),
      ondrop: ({ dataTransfer: { files } }) => {
        zone.classList.remove("over");
        if (files.length === 1) start(files[0]);
        else fill(outcome, problem("Drop one file at a time."));
      },
    },
    input,
    svg(
      "svg",
      { viewBox: "0 0 24 24", "aria-hidden": "true" },
      svg("path", { d: "M12 15V4m-4.5 4.5L12 4l4.5 4.5M4 15v3a2 2 0 0 0 2 2h12a2 2 0 0 0 2-2v-3" }),
    ),
    h("strong", label),
    h("span", "or ", h("u", "choose a file"), isTable && ": CSV, Excel, Parquet or JSON"),
  );
  return h("div.stack.uploader", zone, outcome);
}

function refusal(error, options, retry, isTable) {
  const ways =
    isTable && error.status === 422
      ? [readingFixes(error, options, retry), otherReading([error], options, retry)]
      : retrying(error, () => retry({}));
  return [problem(error.message), ways];
}

function otherReading(said, options, retry) {
  return folded("How to read this file", () => readingForm(said, options, retry));
}

// A file that misses the zone would otherwise replace the page.
for (const name of ["dragover", "drop"]) {
  addEventListener(
    name,
    (event) => event.dataTransfer.types.includes("Files") && event.preventDefault(),
  );
}

// Formats a request as a curl command for a POSIX shell.

import { session } from "./api.js";

// Characters that a terminal would act on or hide. JSON.stringify leaves these as they are.
const UNSEEN = /[\x7f-\x9f\p{Cf}\p{Zl}\p{Zp}]/gu;

/** Returns the command that posts `json` to `url`. */
export function curl(url, json) {
  const lines = [`curl ${quoted(url.href)}`];
  // The command names the variable instead of the key, so that it is safe to share.
  if (session.key()) lines.push('-H "Authorization: Bearer $FOLDSTACK_API_KEY"');
  const body = JSON.stringify(json).replace(UNSEEN, escaped);
  lines.push("-H 'Content-Type: application/json'", `--data-raw ${quoted(body)}`);
  return lines.join(" \\\n  ");
}

function quoted(text) {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

function escaped(character) {
  const units = character.split("").map((unit) => unit.charCodeAt(0).toString(16));
  return units.map((unit) => `\\u${unit.padStart(4, "0")}`).join("");
}

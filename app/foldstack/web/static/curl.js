// A call as a command for a POSIX shell.

import { session } from "./api.js";

// Characters that a terminal would act on or hide. JSON.stringify leaves these as they are.
const UNSEEN = /[\x7f-\x9f\p{Cf}\p{Zl}\p{Zp}]/gu;

/** `json` is the body as a value; `filename` names a file to send instead. */
export function curl(method, url, { json, filename } = {}) {
  const isImplied = method === "GET" || json !== undefined || filename;
  const lines = [`curl ${isImplied ? "" : `-X ${method} `}${quoted(url.href)}`];
  // The variable, not the key, so that the command is safe to share.
  if (session.key()) lines.push('-H "Authorization: Bearer $FOLDSTACK_API_KEY"');
  if (filename) lines.push(`--data-binary ${quoted(`@./${filename}`)}`);
  else if (json !== undefined) {
    const body = JSON.stringify(json).replace(UNSEEN, escaped);
    lines.push("-H 'Content-Type: application/json'", `--data-raw ${quoted(body)}`);
  }
  return lines.join(" \\\n  ");
}

function quoted(text) {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

function escaped(character) {
  const units = character.split("").map((unit) => unit.charCodeAt(0).toString(16));
  return units.map((unit) => `\\u${unit.padStart(4, "0")}`).join("");
}

// A job's server-sent events. EventSource cannot send a key, so the stream is read here.

import { path, request } from "./api.js";

const RETRY_MS = 1000;

/**
 * Yields `{event, data}` up to the job's `end`, or until the signal aborts. A broken connection
 * yields an event `lost`, and is then taken up where it stopped.
 */
export async function* jobEvents(id, signal) {
  let last = "0";
  while (!signal.aborted) {
    try {
      const headers = { "Last-Event-ID": last };
      const response = await request(path`jobs/${id}/events`, { headers, signal });
      yield { event: "connected" };
      for await (const fields of blocks(response.body)) {
        if (!fields.data) continue;
        last = fields.id ?? last;
        yield { event: fields.event, data: JSON.parse(fields.data) };
        if (fields.event === "end") return;
      }
    } catch (error) {
      if (error.status >= 400 && error.status < 500) throw error;
    }
    if (signal.aborted) return;
    yield { event: "lost" };
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

async function* blocks(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const whole = (rest + piece.value).split("\n\n");
    rest = whole.pop();
    for (const block of whole) {
      yield Object.fromEntries(block.split("\n").map((line) => line.split(/: (.*)/s, 2)));
    }
  }
}

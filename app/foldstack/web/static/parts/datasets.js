// Keeping a dropped file as a dataset, and leaving none behind that the visitor did not want.

import { path, read, send, upload } from "../api.js";

// This much of a file may be on its way already, and then the service keeps it.
const IN_FLIGHT_BYTES = 1e6;

/** An uploader's `send` uses this. If the upload is stopped too late, the dataset is deleted. */
export async function addDataset(file, { query, onProgress, signal }) {
  const cut = new AbortController();
  let unsent = file.size;
  signal.addEventListener("abort", () => unsent > IN_FLIGHT_BYTES && cut.abort());
  const dataset = await upload("datasets", file, {
    query: { ...query, name: file.name },
    onProgress(share) {
      unsent = file.size * (1 - share);
      onProgress(share);
    },
    signal: cut.signal,
  }).then(read);
  if (signal.aborted) await discard(dataset.id);
  signal.throwIfAborted();
  return dataset;
}

/** Returns the dataset, and discards it when the signal aborts or the tab reloads or closes. */
export function temporary(dataset, signal) {
  const end = () => discard(dataset.id);
  if (signal.aborted) end();
  signal.addEventListener("abort", end);
  addEventListener("pagehide", end, { signal });
  return dataset;
}

/** Deletes a dataset unless a job or a model uses it. The request outlives the page. */
export function discard(id) {
  const options = { method: "DELETE", query: { unused: true }, keepalive: true };
  return send(path`datasets/${id}`, options).catch(() => {});
}

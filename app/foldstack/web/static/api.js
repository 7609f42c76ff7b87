// Requests to the service. Paths are relative, so that the web UI works under a proxy's prefix.

const ROOT = new URL("..", import.meta.url);
const KEY = "foldstack-key";
const NO_ANSWER = "The service did not answer; check that it is running, then try again.";
// A browser also will not send a file that has changed since it was chosen.
const NOT_SENT = "The file was not sent; check that the service is running, and choose it again.";

/** Fires "refused" whenever the service asks for a key. */
export const session = Object.assign(new EventTarget(), {
  key: () => sessionStorage.getItem(KEY),
  signIn: (key) => sessionStorage.setItem(KEY, key),
  signOut: () => sessionStorage.removeItem(KEY),
});

export class ApiError extends Error {
  /** The status is 0 if there was no response. */
  constructor(status, message, fixes = []) {
    super(message);
    Object.assign(this, { status, fixes });
  }

  /** Tells whether the same request may well succeed if it is sent again. */
  get isPassing() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

/** This template tag escapes each value as one segment of a path. */
export function path(pieces, ...values) {
  const segments = values.map((value) => encodeURIComponent(value).replaceAll("%40", "@"));
  return String.raw({ raw: pieces }, ...segments);
}

export function address(route, query = {}) {
  const url = new URL(route, ROOT);
  for (const [name, value] of Object.entries(query)) {
    for (const each of [value ?? []].flat()) url.searchParams.append(name, each);
  }
  return url;
}

export const get = (route, query) => request(route, { query }).then(read);
export const remove = (route, query) => request(route, { method: "DELETE", query });

export function post(route, body, query) {
  const headers = { "Content-Type": "application/json" };
  return request(route, { method: "POST", headers, body: JSON.stringify(body), query }).then(read);
}

/** Returns the response, or throws if it is an error. */
export async function request(route, options) {
  return checked(await send(route, options));
}

/** Returns the response, whatever its status. */
export async function send(route, { query, headers, ...options } = {}) {
  try {
    return await fetch(address(route, query), { ...options, headers: signed(headers) });
  } catch (error) {
    throw error.name === "AbortError" ? error : new ApiError(0, NO_ANSWER);
  }
}

/** Posts a file. This is not `fetch`, which cannot tell how much has been sent. */
export function upload(route, file, { query, accept = "application/json", onProgress, signal }) {
  const call = new XMLHttpRequest();
  call.open("POST", address(route, query));
  call.responseType = "blob";
  const headers = signed({ Accept: accept, "Content-Type": "application/octet-stream" });
  for (const header of Object.entries(headers)) call.setRequestHeader(...header);
  call.upload.onprogress = (event) => onProgress(event.loaded / event.total);
  signal.addEventListener("abort", () => call.abort());
  return new Promise((resolve, reject) => {
    call.onload = () => resolve(checked(asResponse(call)));
    call.onerror = () => reject(new ApiError(0, NOT_SENT));
    call.onabort = () => reject(signal.reason);
    call.send(file);
  });
}

/** Parses a response. Whole numbers too long for JavaScript, such as codes, stay exact as text. */
export async function read(response) {
  return JSON.parse(await response.text(), (_, value, context) =>
    Math.abs(value) > Number.MAX_SAFE_INTEGER && /^-?\d+$/.test(context?.source)
      ? context.source
      : value,
  );
}

function asResponse(call) {
  const lines = call.getAllResponseHeaders().matchAll(/^(.+?): (.*)$/gm);
  const headers = Array.from(lines, (line) => line.slice(1));
  return new Response(call.response, { status: call.status, headers });
}

function signed(headers) {
  return session.key() ? { ...headers, Authorization: `Bearer ${session.key()}` } : { ...headers };
}

async function checked(response) {
  if (response.ok) return response;
  if (response.status === 401) session.dispatchEvent(new Event("refused"));
  // A proxy's error is not in the service's own form.
  const problem = await response.json().catch(() => ({}));
  const message = problem.detail ?? `The service answered ${response.status}.`;
  throw new ApiError(response.status, message, problem.fixes);
}

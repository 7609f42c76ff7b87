// The web UI's own addresses. They follow a `#`, so the server has one page to serve.

import { path } from "./api.js";

export const reference = (model) => `${model.name}@${model.version}`;
export const toModel = (model, tab = "") => path`#/models/${reference(model)}` + (tab && `/${tab}`);
export const toModelId = (id) => path`#/models/${id}`;
export const toDataset = (id) => path`#/datasets/${id}`;
export const toJob = (id) => path`#/jobs/${id}`;

/** Shows the same page afresh, without moving the visitor. */
export function refresh() {
  dispatchEvent(new Event("refresh"));
}

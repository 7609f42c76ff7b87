// Shows the page that the address names. A page is an async function that returns its elements.

import { address, get, session } from "./api.js";
import { fill, h } from "./dom.js";
import { datasetPage } from "./pages/dataset.js";
import { failurePage } from "./pages/failure.js";
import { homePage } from "./pages/home.js";
import { importPage } from "./pages/import.js";
import { jobPage } from "./pages/job.js";
import { keysPage } from "./pages/keys.js";
import { listPage } from "./pages/lists.js";
import { modelPage } from "./pages/model.js";
import { signInPage } from "./pages/sign-in.js";

const ROUTES = [
  [/^\/?$/, homePage],
  [/^\/(models|datasets|jobs)(?:\?page=([1-9]\d{0,5}))?$/, listPage],
  [/^\/datasets\/([^/]+)$/, datasetPage],
  [/^\/jobs\/([^/]+)$/, jobPage],
  [/^\/models\/([^/]+)(?:\/(predict|monitor|versions))?$/, modelPage],
  [/^\/import$/, importPage],
  [/^\/keys$/, keysPage],
  [/^\/docs(?:\/([^/]+))?$/, docsPage],
];

const main = document.querySelector("main");
const signOut = document.querySelector("#sign-out");
let visit = new AbortController();

/** Opens Swagger UI. The request comes first, so that a missing key leads to the sign-in page. */
async function docsPage(signal) {
  await get("openapi.json");
  if (!signal.aborted) location.replace(address("docs"));
  return h("h1", "API");
}

function addressedPage(signal) {
  for (const [pattern, page] of ROUTES) {
    const parts = pattern.exec(location.hash.slice(1))?.slice(1);
    if (parts) return page(signal, ...parts.map((part) => part && decodeURIComponent(part)));
  }
  return failurePage({ status: 404, message: "There is no page at this address." });
}

/** The page's signal aborts when the visitor leaves it. */
async function show(page, settle = toTheTop) {
  visit.abort();
  const { signal } = (visit = new AbortController());
  main.ariaBusy = "true";
  signOut.hidden = !session.key();
  const content = await Promise.resolve(signal).then(page).catch(failurePage);
  if (signal.aborted) return;

  fill(main, content).ariaBusy = null;
  document.title = `${main.querySelector("h1").textContent} · Foldstack`;
  signOut.hidden = !session.key();
  for (const link of document.querySelectorAll(".top nav a")) {
    link.ariaCurrent = location.hash.startsWith(link.hash) ? "page" : null;
  }
  settle();
}

function toTheTop() {
  scrollTo(0, 0);
  (main.querySelector("[data-first]") ?? main).focus({ preventScroll: true });
}

/** Returns a function that puts the focus back on the control with the same label. */
function keepingPlace() {
  const label = document.activeElement.ariaLabel;
  return () => {
    const same = [...main.querySelectorAll("[aria-label]")].find(
      (each) => each.ariaLabel === label,
    );
    (same ?? main).focus({ preventScroll: true });
  };
}

addEventListener("hashchange", () => show(addressedPage));
addEventListener("refresh", () => show(addressedPage, keepingPlace()));
session.addEventListener("refused", () => show(signInPage));
signOut.addEventListener("click", () => {
  sessionStorage.clear(); // It also holds the forms' choices, which name columns.
  show(signInPage);
});

// A browser says nothing of a wrong value in a closed section.
addEventListener(
  "invalid",
  ({ target }) => target.closest("details")?.setAttribute("open", ""),
  true,
);

show(addressedPage);

// The script of the offline file. Its state is in the address after `#`: a view, and that view's parameters.

import { enableCharts } from "./chart.js";
import { enableCopying } from "./copy.js";
import { download } from "./exports.js";
import { Ranking } from "./ranking.js";
import { period } from "./units.js";

const views = /** @type {HTMLElement[]} */ ([...document.querySelectorAll(".view")]);
const table = /** @type {HTMLTableElement | null} */ (document.querySelector(".ranking"));
const ranking = table && new Ranking(table);
const search = /** @type {HTMLInputElement | null} */ (document.querySelector(".search"));
/** @type {Map<Element, number>} */
const scrolled = new Map();
let shown = views[0];

/** @returns {[HTMLElement, URLSearchParams]} */
function place() {
  const [id, query] = location.hash.slice(1).split("?");
  return [views.find((view) => view.id === id) ?? views[0], new URLSearchParams(query)];
}

/** @type {(changes: Record<string, string>) => string} The present address with some parameters changed. */
function hashWith(changes) {
  const [view, parameters] = place();
  const chosen = Object.entries({ ...Object.fromEntries(parameters), ...changes }).filter(([, value]) => value !== "");
  return chosen.length > 0 ? `#${view.id}?${new URLSearchParams(chosen)}` : `#${view.id}`;
}

/** @returns {void} */
function route() {
  const [view, parameters] = place();
  if (view !== shown) scrolled.set(shown, scrollY);
  for (const other of views) other.hidden = other !== view;
  for (const tab of document.querySelectorAll(".masthead nav a")) tab.ariaCurrent = tab.getAttribute("href") === `#${view.id}` ? "page" : null;
  if (view !== shown) {
    view.focus({ preventScroll: true });
    scrollTo(0, view === views[0] ? (scrolled.get(view) ?? 0) : 0);
    shown = view;
  }

  const own = enableCharts(view, (since, until) => location.assign(hashWith({ since, until })));
  for (const chart of own) chart.show(parameters.get("since"), parameters.get("until"));
  const zoomed = own.find((chart) => chart.view[1] - chart.view[0] < chart.steps);
  const reset = Object.assign(document.createElement("a"), { href: hashWith({ since: "", until: "" }), textContent: "Reset the zoom" });
  const extent = view === views[0] ? "Only the chart and the table are zoomed. " : "Only the charts are zoomed. ";
  for (const how of view.querySelectorAll(".how")) how.replaceChildren(...(zoomed ? [extent, reset.cloneNode(true)] : ["Drag to zoom"]));

  const note = view.querySelector(".zoomed");
  if (ranking && search && note instanceof HTMLElement) {
    const [since, until] = zoomed?.view.map((step) => zoomed.data.start + step * zoomed.data.step) ?? [];
    note.hidden = !zoomed;
    note.textContent = zoomed ? `This table is of ${period(since, until)}` : "";
    if (document.activeElement !== search) search.value = parameters.get("search") ?? "";
    ranking.show(parameters, zoomed ? [since, until] : null);
  }
}

document.documentElement.classList.add("scripted");
history.scrollRestoration = "manual";
enableCopying();
for (const button of document.querySelectorAll("[data-export]")) {
  button.addEventListener("click", () => ranking && download(button.getAttribute("data-export") ?? "", ranking.listing));
}
search?.addEventListener("input", () => location.replace(hashWith({ search: search.value })));
addEventListener("hashchange", route);
route();

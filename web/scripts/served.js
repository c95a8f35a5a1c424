// The script of the served pages. All their state is in the address, so a change of view is a navigation.

import { enableCharts } from "./chart.js";
import { enableCopying } from "./copy.js";
import { enableForms, go } from "./forms.js";
import { keepCurrent } from "./live.js";

/** @type {import("./chart.js").OnZoom} */
function zoom(since, until) {
  if (document.querySelector("main")?.dataset.version === "now") return;
  const parameters = new URLSearchParams(location.search);
  parameters.set("since", since);
  parameters.set("until", until);
  parameters.delete("offset");
  go(location.pathname, parameters);
}

document.documentElement.classList.add("scripted");
enableCopying();
enableForms();
enableCharts(document, zoom);
document.addEventListener("renewed", () => enableCharts(document, zoom));
document.addEventListener("click", (event) => {
  const leaves = event.target instanceof Element && event.target.closest("a:not([download])");
  if (leaves && !event.ctrlKey && !event.metaKey && !event.shiftKey) document.body.classList.add("busy");
});
// Back shows a page as it was left, with what was chosen on the way out. A note that is not saved yet stays.
addEventListener("pageshow", ({ persisted }) => {
  const [arrival] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  // A page that has only just loaded may hold what the reader is typing.
  if (!persisted && arrival?.type === "navigate") return;
  document.body.classList.remove("busy");
  for (const form of document.forms) if (!form.dataset.write && !form.dataset.ask) form.reset();
});
keepCurrent();

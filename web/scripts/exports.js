// The offline file's exports. They have the rows of its table, in that order and with those figures.

import { embedded, sumsDuring } from "./report.js";
import { period } from "./units.js";

/** @typedef {{report: import("./report.js").Report, entries: import("./report.js").Entry[], zoom: number[] | null}} Listing */

/** @type {(listing: Listing) => string} */
function asJson({ report, entries, zoom }) {
  const listed = { ...report, classes: entries.filter(({ id }) => id), other: entries.find(({ id }) => !id) };
  if (!zoom) return JSON.stringify(listed);
  const { count, ...sums } = sumsDuring(report.summary, zoom);
  const message = `the summary and the classes are of ${period(zoom[0], zoom[1])}, and have only sums; ranks, patterns and advice are those of the whole report`;
  return JSON.stringify({ ...listed, summary: { events: count, ...sums }, notices: [...report.notices, { kind: "zoomed", message }] });
}

/** @type {(line: string) => string[]} Each as it is written, with any quotes. */
const cellsOf = (line) => [...`${line},`.matchAll(/((?:"[^"]*")+|[^,]*),/g)].map(([, cell]) => cell);

/** @type {(listing: Listing) => string} */
function asCsv({ entries, zoom }) {
  const [titles, ...rows] = embedded("csv").trimEnd().split("\n").map(cellsOf);
  const lines = entries.flatMap(({ id, count, load, metrics, sample }) => {
    const cells = rows.find((cells) => cells[titles.indexOf("id")] === id);
    if (!cells || !zoom) return cells ? [cells] : [];
    /** @type {Record<string, number | undefined>} */
    const sums = { count, load, query_time_sum: metrics.query_time?.sum, query_time_mean: metrics.query_time?.mean };
    const lasting = ["rank", "id", "fingerprint", "tables", "findings", sample && "sample"];
    return [titles.map((title, at) => (lasting.includes(title) ? cells[at] : String(sums[title] ?? "")))];
  });
  return [titles, ...lines].map((cells) => `${cells.join(",")}\n`).join("");
}

/** @type {(format: string, listing: Listing) => void} */
export function download(format, listing) {
  const [text, type] = format === "csv" ? [asCsv(listing), "text/csv"] : [asJson(listing), "application/json"];
  const href = URL.createObjectURL(new Blob([text], { type }));
  Object.assign(document.createElement("a"), { href, download: `slowlens.${format}` }).click();
}

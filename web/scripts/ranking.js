// Searches, sorts and zooms the ranking of the offline file, which has no server to ask.

import { during, embedded, isFound } from "./report.js";
import { count, percent, seconds } from "./units.js";

/** @typedef {import("./report.js").Entry} Entry */
/** @typedef {{row: HTMLTableRowElement, whole: Entry, values: (number | null)[], cells: Element[], texts: string[]}} RankedRow */

export class Ranking {
  /** @param {HTMLTableElement} table */
  constructor(table) {
    /** @type {import("./report.js").Report} */
    const report = JSON.parse(embedded("json"));
    this.table = table;
    this.titles = /** @type {HTMLElement[]} */ ([...table.querySelectorAll("thead .figure")]);
    this.firstOrder = table.querySelector("[aria-sort]")?.getAttribute("data-name") ?? "time";
    /** @type {import("./exports.js").Listing} What is shown. */
    this.listing = { report, entries: [], zoom: null };
    /** @type {RankedRow[]} */
    this.rows = [...table.tBodies[0].rows].map((row, at) => {
      const cells = [...row.querySelectorAll(".figure")];
      const texts = cells.map((cell) => cell.textContent ?? "");
      return { row, whole: report.classes[at] ?? report.other, values: JSON.parse(row.dataset.values ?? ""), cells, texts };
    });
  }

  /**
   * @param {URLSearchParams} parameters
   * @param {number[] | null} zoom Its start and its end, in seconds. Figures that are not known of it are hidden.
   * @returns {void}
   */
  show(parameters, zoom) {
    const { report } = this.listing;
    const order = parameters.get("order-by") ?? this.firstOrder;
    const keyed = this.rows.map(({ row, whole, cells, texts, ...rest }) => {
      const entry = zoom ? during(report, whole, zoom) : whole;
      const values = zoom ? this.sums(entry) : rest.values;
      row.hidden = !isFound(report, whole, parameters.get("search") ?? "") || entry.count === 0;
      row.querySelector(".share span")?.replaceChildren(percent(entry.load));
      row.querySelector(".share rect")?.setAttribute("width", `${entry.load * 100}%`);
      cells.forEach((cell, at) => {
        const format = this.titles[at].dataset.name === "count" ? count : seconds;
        cell.textContent = zoom ? format(values[at] ?? 0) : texts[at];
        cell.toggleAttribute("hidden", zoom !== null && values[at] === null);
        this.titles[at].hidden = cell.hasAttribute("hidden");
      });
      const key = values[this.titles.findIndex((title) => title.dataset.name === order)] ?? entry.load;
      return { row, entry, key: entry.id ? key : -1 };
    });
    this.table.tBodies[0].append(...keyed.sort((a, b) => b.key - a.key).map(({ row }) => row));
    this.listing = { report, zoom, entries: keyed.filter(({ row }) => !row.hidden).map(({ entry }) => entry) };
    for (const title of this.table.querySelectorAll("th[data-name]")) {
      const name = title.getAttribute("data-name") ?? "";
      title.ariaSort = name === order ? "descending" : null;
      const sorted = new URLSearchParams(parameters);
      sorted.set("order-by", name);
      title.querySelector("a")?.setAttribute("href", `#overview?${sorted}`);
    }
  }

  /** @type {(entry: Entry) => (number | null)[]} */
  sums({ count, metrics }) {
    /** @type {Record<string, number>} */
    const known = { count, "query_time:sum": metrics.query_time?.sum ?? 0, "query_time:mean": metrics.query_time?.mean ?? 0 };
    return this.titles.map((title) => known[title.dataset.name ?? ""] ?? null);
  }
}

// Searches, sorts and zooms the ranking of the offline file, which has no server to ask.

import { count, percent, seconds } from "./units.js";

/** @typedef {{id: string | null, ptId: string | null, share: number, values: (number | null)[], loads: number[] | null, calls: number[] | null}} RowData */
/** @typedef {{row: HTMLTableRowElement, data: RowData, cells: Element[], texts: string[], words: string}} RankedRow */

/** @type {(values: number[] | null, view: number[]) => number} */
const sumOf = (values, view) => (values ?? []).slice(...view).reduce((sum, value) => sum + value, 0);

export class Ranking {
  /** @param {HTMLTableElement} table */
  constructor(table) {
    this.table = table;
    this.titles = /** @type {HTMLElement[]} */ ([...table.querySelectorAll("thead .figure")]);
    this.firstOrder = table.querySelector("[aria-sort]")?.getAttribute("data-name") ?? "time";
    /** @type {RankedRow[]} */
    this.rows = [...table.tBodies[0].rows].map((row) => {
      const data = JSON.parse(row.dataset.row ?? "");
      const cells = [...row.querySelectorAll(".figure")];
      const words = `${data.id} 0x${data.ptId ?? ""} ${row.querySelector(".query")?.textContent}`.toLowerCase();
      return { row, data, cells, texts: cells.map((cell) => cell.textContent ?? ""), words };
    });
  }

  /**
   * @param {URLSearchParams} parameters
   * @param {number[] | null} view The steps that are zoomed to. Only sums are known of them, so other figures are hidden.
   * @returns {void}
   */
  show(parameters, view) {
    const words = (parameters.get("search") ?? "").toLowerCase().replace(/\.{3}/g, "").split(/\s+/);
    const order = parameters.get("order-by") ?? this.firstOrder;
    const allLoad = view ? this.rows.reduce((sum, { data }) => sum + sumOf(data.loads, view), 0) : 0;
    const keyed = this.rows.map((ranked) => {
      const { share, values } = view ? this.zoomed(ranked.data, view, allLoad) : ranked.data;
      const { row, data, cells, texts } = ranked;
      row.hidden = !words.every((word) => ranked.words.includes(word)) || (view !== null && sumOf(data.calls, view) === 0);
      row.querySelector(".share span")?.replaceChildren(percent(share));
      row.querySelector(".share rect")?.setAttribute("width", `${share * 100}%`);
      cells.forEach((cell, at) => {
        const format = this.titles[at].dataset.name === "count" ? count : seconds;
        cell.textContent = view ? format(values[at] ?? 0) : texts[at];
        cell.toggleAttribute("hidden", view !== null && values[at] === null);
        this.titles[at].hidden = cell.hasAttribute("hidden");
      });
      const key = values[this.titles.findIndex((title) => title.dataset.name === order)] ?? share;
      return { row, key: data.id === null ? -1 : key };
    });
    this.table.tBodies[0].append(...keyed.sort((a, b) => b.key - a.key).map(({ row }) => row));
    for (const title of this.table.querySelectorAll("th[data-name]")) {
      const name = title.getAttribute("data-name") ?? "";
      title.ariaSort = name === order ? "descending" : null;
      const sorted = new URLSearchParams(parameters);
      sorted.set("order-by", name);
      title.querySelector("a")?.setAttribute("href", `#overview?${sorted}`);
    }
  }

  /** @type {(data: RowData, view: number[], allLoad: number) => {share: number, values: (number | null)[]}} */
  zoomed(data, view, allLoad) {
    const [load, calls] = [sumOf(data.loads, view), sumOf(data.calls, view)];
    /** @type {Record<string, number>} */
    const known = { "query_time:sum": load, count: calls, "query_time:mean": load / Math.max(calls, 1) };
    return { share: allLoad > 0 ? load / allLoad : 0, values: this.titles.map((title) => known[title.dataset.name ?? ""] ?? null) };
  }
}

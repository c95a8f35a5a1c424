// The offline file's own JSON, and what a search and a zoom leave of it.

/** @typedef {{start: string, step_seconds: number, count: number[], query_time?: number[]}} Timeline */
/** @typedef {{sql: string, time?: string}} Sample */
/** @typedef {{metrics: {query_time?: {sum: number, mean: number}}, timeline?: Timeline}} Figures */
/**
 * A class, or all those that are not listed.
 * @typedef {Figures & {count: number, load: number, id?: string, pt_query_id?: string, fingerprint?: string, sample?: Sample, example?: Sample}} Entry
 */
/** @typedef {{group_by: string, summary: Figures, notices: object[], classes: Entry[], other?: Entry}} Report */

/** @type {(format: string) => string} */
export const embedded = (format) => JSON.parse(document.getElementById(`export-${format}`)?.textContent ?? '""');

/** @type {(text: string) => string} In lower case, without backticks, and with a space only between two words. */
const plain = (text) => text.replaceAll("`", "").toLowerCase().replace(/\s+/g, " ").replace(/(?<![\p{L}\p{N}_]) | (?![\p{L}\p{N}_])/gu, "");

/** @type {(report: Report, entry: Entry, search: string) => boolean} This follows `search.rs`. */
export function isFound(report, { id, pt_query_id, fingerprint, sample, example }, search) {
  const words = search.split(/\s+/).map((word) => plain(word.replace(/([,;]+|\.{3})$/, "")));
  const sql = report.group_by === "class" ? (sample ?? example)?.sql : undefined;
  const texts = [id, pt_query_id && `0x${pt_query_id}`, fingerprint, sql].map((text) => plain(text ?? ""));
  return words.every((word) => texts.some((text) => text.includes(word)));
}

/** @type {(values: number[]) => number} Without the noise of adding binary fractions. */
const sumOf = (values) => Number(values.reduce((sum, value) => sum + value, 0).toPrecision(13));

/**
 * Only sums are kept over time, so only they are known of a zoom.
 * @param {Figures} figures
 * @param {number[]} zoom Its start and its end, in seconds.
 * @returns {Figures & {count: number}}
 */
export function sumsDuring({ timeline }, zoom) {
  if (!timeline) return { count: 0, metrics: {} };
  const [start, step] = [Date.parse(timeline.start) / 1000, timeline.step_seconds];
  const [first, end] = zoom.map((time) => Math.max(Math.ceil((time - start) / step), 0));
  const [counts, times] = [timeline.count.slice(first, end), timeline.query_time?.slice(first, end)];
  const [count, sum] = [sumOf(counts), sumOf(times ?? [])];
  const part = { start: new Date((start + first * step) * 1000).toISOString().replace(".000", ""), step_seconds: step, count: counts, query_time: times };
  const metric = { count, sum, mean: sum / count };
  return { count, metrics: times && count > 0 ? { query_time: metric } : {}, timeline: part };
}

/** @type {(report: Report, entry: Entry, zoom: number[]) => Entry} */
export function during(report, entry, zoom) {
  const [own, all] = [sumsDuring(entry, zoom), sumsDuring(report.summary, zoom)];
  const allTime = all.metrics.query_time?.sum;
  const load = allTime ? (own.metrics.query_time?.sum ?? 0) / allTime : own.count / Math.max(all.count, 1);
  const lasting = Object.entries(entry).filter(([name]) => ["rank", "id", "pt_query_id", "fingerprint", "label", "tables", "review"].includes(name));
  const time = Date.parse(entry.sample?.time ?? "") / 1000;
  return { ...Object.fromEntries(lasting), ...own, load, sample: time >= zoom[0] && time < zoom[1] ? entry.sample : undefined };
}

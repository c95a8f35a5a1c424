// Figures as people read them, for the values that only the browser knows. These follow `units.rs`.

/**
 * @param {number} value
 * @param {string[]} suffixes
 * @returns {string}
 */
function scaled(value, suffixes) {
  let step = 0;
  for (; value >= 999.5 && step + 1 < suffixes.length; step += 1) value /= 1000;
  const digits = value > 0 && value < 0.05 ? "<0.1" : value.toFixed(value >= 99.95 ? 0 : 1);
  return digits.replace(/\.0$/, "") + suffixes[step];
}

/** @type {(value: number) => string} */
export const count = (value) => scaled(value, ["", "k", "M", "G", "T"]);

/**
 * @param {number} value
 * @returns {string}
 */
export function seconds(value) {
  if (value === 0) return "0s";
  if (value < 59.95) return scaled(value * 1e6, ["µs", "ms", "s"]);
  const [whole, large, small] = value < 3599.5 ? [Math.round(value), "m", "s"] : [Math.round(value / 60), "h", "m"];
  return `${Math.floor(whole / 60)}${large} ${String(whole % 60).padStart(2, "0")}${small}`;
}

/**
 * @param {number} share From 0 to 1.
 * @returns {string}
 */
export function percent(share) {
  if (share === 0 || share >= 1) return share === 0 ? "0%" : "100%";
  return share < 0.0005 ? "<0.1%" : `${Math.min(share * 100, 99.9).toFixed(1)}%`;
}

/** @type {(unixSeconds: number) => string} Like `2026-01-15T09:00:00Z`. */
export const timestamp = (unixSeconds) => new Date(unixSeconds * 1000).toISOString().replace(".000", "");

/** @type {(since: number, until: number) => string} */
export function period(since, until) {
  const [start, end] = [since, until].map((time) => timestamp(time).slice(0, since % 60 || until % 60 ? 19 : 16).replace("T", " "));
  return `${start} to ${end.startsWith(start.slice(0, 11)) ? end.slice(11) : end} UTC`;
}

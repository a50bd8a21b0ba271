// Numbers and times, as text. What is missing is a dash.

/** @typedef {number | null | undefined} Maybe */

export const NONE = "–";

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const ROUGH = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const COMPACT = new Intl.NumberFormat("en", { notation: "compact" });

/** @type {[string, number][]} */
const UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
];

/**
 * "12,345"
 * @param {Maybe} n
 */
export const count = (n) => (n == null ? NONE : WHOLE.format(n));

/**
 * "12K"
 * @param {Maybe} n
 */
export const compact = (n) => (n == null ? NONE : COMPACT.format(n));

/**
 * "12.5%", of 0.125
 * @param {Maybe} share
 */
export const percent = (share) =>
  share == null || Number.isNaN(share) ? NONE : `${ROUGH.format(share * 100)}%`;

/**
 * "1 call", "2 calls"
 * @param {number} n
 * @param {string} one
 */
export const plural = (n, one, many = `${one}s`) =>
  `${count(n)} ${n === 1 ? one : many}`;

/**
 * "1.5 MiB"
 * @param {Maybe} n
 */
export function bytes(n) {
  if (n == null) {
    return NONE;
  }

  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 4);
  const unit = ["B", "KiB", "MiB", "GiB", "TiB"][power];

  return `${ROUGH.format(n / 1024 ** power)} ${unit}`;
}

/**
 * "12 ms", "1.25 s", "3m 20s", "2h"
 * @param {Maybe} ms
 */
export function duration(ms) {
  if (ms == null) {
    return NONE;
  }

  if (ms < 60_000) {
    return ms < 1000
      ? `${ROUGH.format(ms)} ms`
      : `${ROUGH.format(ms / 1000)} s`;
  }

  const seconds = Math.round(ms / 1000);
  const at = UNITS.findIndex(([, size]) => seconds >= size);
  const [[unit, size], [lesser, step]] = UNITS.slice(at);
  const rest = Math.floor((seconds % size) / step);

  return `${Math.floor(seconds / size)}${unit}${rest ? ` ${rest}${lesser}` : ""}`;
}

/**
 * "5m ago", "in 3h 59m"
 * @param {string | number} time
 */
export function relative(time) {
  const seconds = (new Date(time).getTime() - Date.now()) / 1000;
  const apart = Math.abs(seconds);
  const [unit, size] = UNITS.find(([, size]) => apart >= size) ?? ["s", 1];
  const span = `${Math.floor(apart / size)}${unit}`;

  if (apart < 2) {
    return "just now";
  }

  if (seconds < 0) {
    return `${span} ago`;
  }

  return `in ${apart < 3600 ? span : duration(Math.floor(apart) * 1000)}`;
}

/**
 * "2026-03-02 09:14:07.120", in the browser's zone
 * @param {string | number} time
 */
export function exact(time) {
  const date = new Date(time);
  const local = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);

  return local.toISOString().slice(0, -1).replace("T", " ");
}

/**
 * "09:14:07.120", in the browser's zone
 * @param {string | number} time
 */
export const clock = (time) => exact(time).slice(11);

// Numbers and times in words.

const units = /** @type {const} */ ([
  ["d", 86400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
]);

/** Milliseconds by which the server's clock is ahead of the browser's. */
let skew = 0;

/** A small difference may be only the time that the answer took. @param {string} time */
export function noteServerTime(time) {
  const difference = Date.parse(time) - Date.now();
  skew = Math.abs(difference) < 5000 ? 0 : difference;
}

export const now = () => Date.now() + skew;

/** @type {(from: string, to?: string) => number} */
export const secondsBetween = (from, to) => ((to ? Date.parse(to) : now()) - Date.parse(from)) / 1000;

/** Such as "250ms", "1.5s" and "2m 5s". @param {number} seconds */
export function duration(seconds) {
  if (seconds < 0.9995) return `${Math.max(0, Math.round(seconds * 1000))}ms`;
  if (seconds < 9.95) return `${seconds.toFixed(1)}s`;
  const whole = Math.round(seconds);
  const at = units.findIndex(([, size]) => whole >= size);
  const [unit, size] = units[at];
  const rest = at + 1 < units.length ? Math.floor((whole % size) / units[at + 1][1]) : 0;
  return `${Math.floor(whole / size)}${unit}${rest ? ` ${rest}${units[at + 1][0]}` : ""}`;
}

/** Such as "3m ago" and "in 2h". @param {string} time */
export function distance(time) {
  const ago = secondsBetween(time);
  const found = units.find(([, size]) => Math.abs(ago) >= size);
  if (!found) return "now";
  const length = `${Math.floor(Math.abs(ago) / found[1])}${found[0]}`;
  return ago > 0 ? `${length} ago` : `in ${length}`;
}

const exactTimes = new Intl.DateTimeFormat(undefined, {
  dateStyle: "medium",
  timeStyle: "long",
  hourCycle: "h23",
});
const clockTimes = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const preciseTimes = new Intl.DateTimeFormat(undefined, {
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  fractionalSecondDigits: 3,
  hourCycle: "h23",
});
const numbers = new Intl.NumberFormat(undefined, { maximumFractionDigits: 1 });

/** @param {string} time */
export const exactTime = (time) => exactTimes.format(Date.parse(time));
/** @param {string} time */
export const preciseTime = (time) => preciseTimes.format(Date.parse(time));
/** @param {number} milliseconds */
export const clockTime = (milliseconds) => clockTimes.format(milliseconds);
/** @param {number} value */
export const number = (value) => numbers.format(value);
/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
/** For a name such as "in_flight". @param {string} name */
export const words = (name) => name.toLowerCase().replaceAll(/[-_]/g, " ");
/** @type {(items: readonly number[]) => number} */
export const sum = (items) => items.reduce((total, item) => total + item, 0);

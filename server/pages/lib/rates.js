// Turns totals that only rise into rates, from the readings that this tab has seen.

import { h, svg } from "./dom.js";
import { number } from "./format.js";
import { muted } from "./text.js";

const mostReadings = 60;
/** A rate is the mean over this many intervals. */
const smoothing = 3;
/** In milliseconds. Readings that are closer would give noise, and after a longer gap the old ones say nothing. */
const [shortestGap, longestGap] = [1000, 60_000];

/** @type {Map<string, {at: number, total: number}[]>} */
const readings = new Map();

/**
 * Notes a reading, and gives the rates per second, oldest first.
 * @param {string[]} name
 * @param {number} total
 * @param {number} at
 */
export function ratesOf(name, total, at = Date.now()) {
  const key = JSON.stringify(name);
  let series = readings.get(key) ?? [];
  const last = series.at(-1);
  if (!last || total < last.total || at - last.at > longestGap) series = [{ at, total }];
  else if (at - last.at >= shortestGap) series = [...series.slice(1 - mostReadings), { at, total }];
  readings.set(key, series);
  return series.slice(1).map((reading, index) => {
    const earlier = series[Math.max(0, index + 1 - smoothing)];
    return (1000 * (reading.total - earlier.total)) / (reading.at - earlier.at);
  });
}

/** @param {number[]} rates */
export const latestRate = (rates) => (rates.length ? `${number(rates[rates.length - 1])}/s` : "");

/** The latest rate, after a line of the earlier ones. @type {(rates: number[], tone: Tone) => HTMLElement} */
export function rateLine(rates, tone) {
  const drawn = rates.length > 1 ? rates : [rates[0] ?? 0, rates[0] ?? 0];
  const top = Math.max(...drawn);
  const points = drawn
    .map((rate, at) => `${(100 * at) / (drawn.length - 1)},${19 - (16 * rate) / (top || 1)}`)
    .join(" ");
  return h(
    "span",
    { class: `rate ${top > 0 ? tone : "idle"}` },
    svg("svg", { viewBox: "0 0 100 20", preserveAspectRatio: "none", "aria-hidden": "true" }, [
      svg("polygon", { points: `0,20 ${points} 100,20` }),
      svg("polyline", { points }),
    ]),
    h("span", {}, latestRate(rates) || muted("…")),
  );
}

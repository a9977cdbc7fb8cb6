// The colour of each state.

import { h } from "./dom.js";
import { words } from "./format.js";

/** @type {[Tone, string][]} */
const statesByTone = [
  ["bad", "failed, failing, blocked, timed out, dead, overdue, stalled, breaker open, lost"],
  [
    "warn",
    "paused, suspended, retrying, lagging, stopping, draining, bottleneck, half open, parked, refused",
  ],
  ["busy", "running, started, in flight, replaying"],
  ["good", "completed, up, caught up"],
];
const tones = new Map(
  statesByTone.flatMap(([tone, states]) => states.split(", ").map((state) => [state, tone])),
);

/** @param {string} state */
export const toneOf = (state) => tones.get(words(state)) ?? "idle";
/** @param {string} state */
export const badge = (state) => h("span", { class: `badge ${toneOf(state)}` }, words(state));

/** @type {(tone: Tone, text: string) => HTMLElement} */
export const dot = (tone, text) => h("span", { class: `dot ${tone}` }, text);

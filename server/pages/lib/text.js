// What goes in a line or a cell: links, times, counts, and users' text.

import { h } from "./dom.js";
import { distance, duration, exactTime, number, secondsBetween } from "./format.js";

/** @type {(href: string, ...content: Content[]) => HTMLElement} */
export const link = (href, ...content) => h("a", { href }, ...content);
/** @param {Content[]} content */
export const muted = (...content) => h("span", { class: "muted" }, ...content);
/** @param {Content[]} content */
export const row = (...content) => h("span", { class: "row" }, ...content);

/** @param {string | undefined} when */
export const time = (when) => when && h("time", { datetime: when, title: exactTime(when) }, distance(when));
/** @param {string | undefined} when */
export const fullTime = (when) => when && [time(when), muted(" · ", exactTime(when))];
/** Up to now, if it has not ended. @type {(from?: string, to?: string) => string} */
export const timeTaken = (from, to) => (from ? duration(secondsBetween(from, to)) : "");

/** A count that stands out only if it is not zero. @type {(count: number, tone?: Tone) => HTMLElement} */
export const figure = (count, tone) =>
  h("span", { class: count === 0 ? "muted" : tone && `${tone} tinted` }, number(count));

/** A bar that is `share` full, from 0 to 1. @type {(share: number, tone: Tone) => HTMLElement} */
export const meter = (share, tone) =>
  h("span", { class: `meter ${tone}` }, h("span", { style: `width:${100 * Math.min(share || 0, 1)}%` }));

/** @type {(text: string, most: number) => string} */
const clip = (text, most) =>
  text.length > most ? `${text.slice(0, most)}… (${number(text.length)} characters in all)` : text;

/** Users' text in a line or two. @type {(text: string | undefined, look?: string) => Content} */
export const excerpt = (text, look = "") =>
  text && h("span", { class: `excerpt ${look}`, title: clip(text, 1000) }, clip(text, 300));
/** A table's link to a thing. @type {(href: string, name: string) => HTMLElement} */
export const nameLink = (href, name) => link(href, excerpt(name));

/** Users' text as it was written. @param {string} text */
export const block = (text) => h("pre", { tabindex: 0 }, clip(text, 200_000));

/** Output, scrolled to its end. @param {Content} content */
export const tail = (content) => h("div", { class: "tail", tabindex: 0 }, h("div", {}, content));

/** A flow's value, which unfolds if it is long. @param {unknown} value */
export function json(value) {
  const line = JSON.stringify(value ?? null);
  if (line.length <= 60) return h("code", {}, line);
  return h(
    "details",
    {},
    h("summary", {}, h("code", {}, `${line.slice(0, 50)}…`)),
    block(JSON.stringify(value, null, 2)),
  );
}

/** @param {Payload} holder */
export const payloadText = ({ payload, payload_base64 }) =>
  payload ?? (payload_base64 && `base64: ${payload_base64}`);
/** @param {Texts} texts */
export const pairs = (texts) =>
  Object.entries(texts).map(([name, value]) => h("code", { class: "chip" }, `${name}=${clip(value, 1000)}`));

// The pieces that views are made of.

import { h } from "./dom.js";
import { distance, duration, exactTime, number, secondsBetween, words } from "./format.js";

/** @type {[Tone, string[]][]} */
const tones = [
  [
    "bad",
    ["failed", "failing", "blocked", "timed out", "dead", "overdue", "stalled", "breaker open", "lost"],
  ],
  [
    "warn",
    [
      "paused",
      "suspended",
      "retrying",
      "lagging",
      "stopping",
      "draining",
      "bottleneck",
      "half open",
      "parked",
      "refused",
    ],
  ],
  ["busy", ["running", "started", "in flight", "replaying"]],
  ["good", ["completed", "up", "caught up"]],
];

/** @param {string} state */
export const toneOf = (state) => tones.find(([, states]) => states.includes(words(state)))?.[0] ?? "idle";
/** @param {string} state */
export const badge = (state) => h("span", { class: `badge ${toneOf(state)}` }, words(state));

/** @type {(href: string, ...content: Content[]) => HTMLElement} */
export const link = (href, ...content) => h("a", { href }, ...content);
/** @param {Content[]} content */
export const muted = (...content) => h("span", { class: "muted" }, ...content);
/** @param {Content[]} content */
export const empty = (...content) => h("p", { class: "empty" }, ...content);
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

/**
 * @param {{title: string, trail?: [string, string][], state?: string, note?: string, actions?: Content}} parts
 *   `trail` holds the labels and addresses of the views above this one.
 */
export const heading = ({ title, trail, state, note, actions }) =>
  h(
    "header",
    { class: "heading", "data-key": "heading" },
    h(
      "div",
      {},
      trail &&
        h(
          "nav",
          { "aria-label": "Breadcrumbs" },
          trail.map(([label, href]) => link(href, label)),
        ),
      row(h("h1", {}, title), state && badge(state)),
      note && h("p", { class: "muted" }, note),
    ),
    row(actions),
  );

/** @type {(title: string, content: Content, tools?: Content) => HTMLElement} */
export const section = (title, content, tools) =>
  h(
    "section",
    { "data-key": title, "aria-label": title },
    h("header", {}, h("h2", {}, title), row(tools)),
    content,
  );

/** Sections that stand side by side where there is room. @type {(key: string, ...sections: Content[]) => HTMLElement} */
export const beside = (key, ...sections) => h("div", { class: "beside", "data-key": key }, ...sections);

/** Leaves out those that have no value. @param {Record<string, Content>} values */
export function facts(values) {
  const given = Object.entries(values).filter(([, value]) =>
    Array.isArray(value) ? value.length > 0 : value || value === 0,
  );
  return h(
    "dl",
    { class: "facts" },
    given.map(([label, value]) => h("div", { "data-key": label }, h("dt", {}, label), h("dd", {}, value))),
  );
}

/** @type {(tone: Tone, title: string, ...content: Content[]) => HTMLElement} */
export const notice = (tone, title, ...content) =>
  h("div", { class: `notice ${tone}`, "data-key": title }, h("strong", {}, title), ...content);

/** @type {(failure: Failure, title?: string) => HTMLElement} */
export function failureNotice(
  { task, attempts, message, output },
  title = `${task || "The run"} failed${attempts > 1 ? ` after ${attempts} attempts` : ""}`,
) {
  return notice(
    "bad",
    title,
    block(message),
    output && h("figure", {}, h("figcaption", {}, "The end of its standard error"), tail(output)),
  );
}

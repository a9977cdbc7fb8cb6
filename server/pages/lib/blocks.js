// The blocks that a view is laid out in.

import { h } from "./dom.js";
import { badge } from "./states.js";
import { block, link, row, tail } from "./text.js";

/** @param {Content[]} content */
export const empty = (...content) => h("p", { class: "empty" }, ...content);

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

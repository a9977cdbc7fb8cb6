// Tables, and the ways to filter them and to page through them.

import { empty } from "./blocks.js";
import { h } from "./dom.js";
import { number, sum, words } from "./format.js";
import { currentRoute, varied } from "./route.js";

/**
 * A heading, a cell's content, and its class: "number", "wide", "name" or "actions".
 * @template T
 * @typedef {[string, (item: T) => Content, string?]} Column
 */

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => string | number} keyOf
 * @param {Content} ifEmpty
 * @param {(Column<T> | false)[]} wanted
 */
export function table(items, keyOf, ifEmpty, wanted) {
  if (items.length === 0) return empty(ifEmpty);
  const columns = wanted.filter((column) => column !== false);
  const rowOf = (/** @type {T} */ item) =>
    h(
      "tr",
      { "data-key": keyOf(item), "data-row": true, tabindex: -1 },
      columns.map(([title, cell, look]) => h("td", { class: look, "data-label": title }, cell(item))),
    );
  return h(
    "div",
    { class: "table" },
    h(
      "table",
      {},
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          columns.map(([title, , look]) => h("th", { class: look, scope: "col" }, title)),
        ),
      ),
      h("tbody", {}, items.map(rowOf)),
    ),
  );
}

/**
 * Links that set one parameter of the view.
 * @param {string} parameter
 * @param {string | undefined} current
 * @param {{value?: string, label?: string, count?: string}[]} choices
 */
export const tabs = (parameter, current, choices) =>
  h(
    "nav",
    { class: "tabs", "data-key": parameter, "aria-label": parameter },
    choices.map(({ value, label, count }) =>
      h(
        "a",
        {
          href: varied({ [parameter]: value }),
          "aria-current": value === current && "true",
          "data-key": value,
        },
        label ?? words(value ?? "all"),
        count && h("span", { class: "count" }, count),
      ),
    ),
  );

/** @type {(tallies: Counts[], state: string) => string} */
export const countOf = (tallies, state) => number(sum(tallies.map(({ counts }) => counts[state] ?? 0)));

/** A page's token leads only onward, so the way back is remembered. @type {Map<string, string>} */
const previousPages = new Map();

/** @param {string} next */
export function pager(next) {
  const { page } = currentRoute().params;
  const here = varied({ page });
  if (next) previousPages.set(varied({ page: next }), here);
  const previous = page && previousPages.get(here);
  return (
    (page || next) &&
    h(
      "nav",
      { class: "pager", "aria-label": "Pages" },
      page && h("a", { href: varied({}), "data-key": "first" }, "First"),
      previous && h("a", { href: previous, rel: "prev", "data-key": "previous" }, "Previous"),
      next && h("a", { href: varied({ page: next }), rel: "next", "data-key": "next" }, "Next"),
    )
  );
}

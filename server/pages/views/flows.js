// The list of flows, with its filters.

import { button } from "../lib/actions.js";
import { get } from "../lib/api.js";
import { empty, heading, section } from "../lib/blocks.js";
import { h } from "../lib/dom.js";
import { now, words } from "../lib/format.js";
import { countOf, pager, table, tabs } from "../lib/lists.js";
import { address, places, varied } from "../lib/route.js";
import { badge, toneOf } from "../lib/states.js";
import { excerpt, link, muted, nameLink, time, timeTaken } from "../lib/text.js";

const states = [
  "running",
  "paused",
  "idle",
  "blocked",
  "completed",
  "failed",
  "cancelled",
  "terminated",
  "timed-out",
];
const usualStates = ["running", "completed", "failed"];
/** In seconds. @type {[string, number][]} */
const ages = [
  ["15 minutes", 900],
  ["hour", 3600],
  ["day", 86400],
  ["week", 604800],
];

/** @type {(types: FlowType[], also?: string) => string[]} */
const statesIn = (types, also) =>
  states.filter(
    (state) => state === also || usualStates.includes(state) || types.some(({ counts }) => counts[state] > 0),
  );

/** @param {FlowType[]} types */
export function flowTypeTable(types) {
  /** @type {(state: string) => import("../lib/lists.js").Column<FlowType>} */
  const columnOf = (state) => [
    words(state),
    (tally) => {
      if (!tally.counts[state]) return muted(0);
      const look = ["bad", "warn"].includes(toneOf(state)) && `${toneOf(state)} tinted`;
      return h(
        "a",
        { class: look, href: address("flows", { type: tally.type, state }) },
        countOf([tally], state),
      );
    },
    "number",
  ];
  return table(types, ({ type }) => type, "", [
    ["Type", ({ type }) => nameLink(places.flow(type), type), "name"],
    ...statesIn(types).map(columnOf),
  ]);
}

/** @param {Texts} params */
function filters({ attribute, within }) {
  /** @param {Event} event */
  const apply = (event) => {
    event.preventDefault();
    const form = /** @type {HTMLFormElement} */ (/** @type {Element} */ (event.target).closest("form"));
    location.hash = varied(/** @type {Texts} */ (Object.fromEntries(new FormData(form))));
  };
  return h(
    "form",
    { class: "row", onsubmit: apply, "data-key": JSON.stringify([attribute, within]) },
    h("input", {
      name: "attribute",
      type: "search",
      value: attribute,
      placeholder: "attribute=value",
      "aria-label": "An indexed attribute and its value",
    }),
    h(
      "select",
      { name: "within", "aria-label": "Started within", onchange: apply },
      h("option", { value: "" }, "Any time"),
      ages.map(([label, age]) =>
        h("option", { value: age, selected: String(age) === within }, `Last ${label}`),
      ),
    ),
    h("button", {}, "Filter"),
  );
}

/** Lets `status=paid` stand for `status="paid"`. @param {string | undefined} filter */
function asJson(filter) {
  const [, name, value] = /^([^=]*)=(.*)$/s.exec(filter ?? "") ?? [];
  if (name === undefined) return filter;
  try {
    JSON.parse(value);
    return `${name.trim()}=${value}`;
  } catch {
    return `${name.trim()}=${JSON.stringify(value.trim())}`;
  }
}

/** @type {Page} */
export async function flows(params) {
  const { type, state, attribute, within, page } = params;
  const from = Number(within) > 0 ? new Date(now() - 1000 * Number(within)).toISOString() : undefined;
  // A filter that is refused leaves the form in place, to be mended.
  const listing = get("flows", { type, state, from, page, attribute: asJson(attribute) }).catch((error) => {
    if (error.kind !== "invalid") throw error;
    return String(error.message);
  });
  const [{ types }, listed] = await Promise.all([get("flow-types"), listing]);
  const chosen = types.filter((tally) => !type || tally.type === type);
  const isFiltered = Boolean(attribute || within);
  const start = button({
    label: "Start",
    route: "flow/start",
    query: {},
    question: "Start a flow",
    fields: [
      { name: "type", label: "Type", choices: types.map((tally) => tally.type), value: type, required: true },
      { name: "id", label: "Id", required: true },
      {
        name: "body",
        label: "Input",
        kind: "area",
        hint: "As JSON. Leave it empty if the flow takes nothing.",
      },
    ],
    done: ({ id, is_new }) => (is_new ? `Started ${id}.` : `Nothing was started: ${id} has a run already.`),
    leadsTo: (given) => address("flow", { type: given.type, id: given.id }),
  });
  const none =
    isFiltered || state
      ? ["No flow matches. ", link(address("flows", { type }), "Clear the filters")]
      : "No flow has been started.";
  const list =
    typeof listed === "string"
      ? [empty(h("span", { class: "bad tinted" }, listed))]
      : [
          table(listed.runs, (flow) => flow.run_id, none, [
            ["Id", (flow) => nameLink(places.flow(flow.type, flow.id), flow.id), "name"],
            !type && ["Type", (flow) => excerpt(flow.type), "name"],
            ["State", (flow) => badge(flow.state)],
            ["Started", (flow) => time(flow.started)],
            ["Took", (flow) => flow.ended && timeTaken(flow.started, flow.ended), "number"],
            ["Reason", (flow) => excerpt(flow.reason), "wide"],
          ]),
          pager(listed.next),
        ];
  const body = [
    heading({
      title: "Flows",
      note: chosen.length > 1 ? "Type after type, newest first." : "Newest first.",
      actions: start,
    }),
    types.length > 0 &&
      tabs("type", type, [
        { label: "All types" },
        ...types.map((tally) => ({ value: tally.type, label: tally.type })),
      ]),
    section(
      "Runs",
      [
        tabs("state", state, [
          {},
          ...statesIn(chosen, state).map((value) => ({
            value,
            count: isFiltered ? undefined : countOf(chosen, value),
          })),
        ]),
        list,
      ],
      filters(params),
    ),
  ];
  return { title: "Flows", body };
}

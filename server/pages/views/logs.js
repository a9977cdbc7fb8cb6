// Event logs, and the events of one.

import { button } from "../lib/actions.js";
import { get } from "../lib/api.js";
import { number } from "../lib/format.js";
import { nameLink, pager, table } from "../lib/lists.js";
import {
  excerpt,
  facts,
  figure,
  heading,
  link,
  pairs,
  payloadText,
  row,
  section,
  time,
} from "../lib/parts.js";
import { rateLine, ratesOf } from "../lib/rates.js";
import { address, places } from "../lib/route.js";

const pageSize = 50;

/** @param {Log} log */
const readersOf = ({ processors }) =>
  processors.length > 0 && row(processors.map((name) => link(places.processor(name), name)));
/** @param {Log} log */
const rateOf = ({ log, end }) => rateLine(ratesOf(["log", log], end), "busy");

/** @type {Page} */
export async function logs() {
  const all = await get("logs");
  const list = table(all.logs, ({ log }) => log, "No log has been used.", [
    ["Log", ({ log }) => nameLink(places.log(log), log), "name"],
    ["Processors", readersOf, "wide"],
    ["Events kept", ({ end, trimmed }) => figure(end - trimmed), "number"],
    ["Last position", ({ end }) => figure(end), "number"],
    ["Appended", rateOf, "number"],
  ]);
  return { title: "Logs", body: [heading({ title: "Logs" }), section("All logs", list)] };
}

/** A page is named by the last position on it. @type {Page} */
export async function log({ log, page }) {
  const extent = await get("log", { log });
  const last = Number(page) || extent.end;
  const after = Math.max(extent.trimmed, last - pageSize);
  const { events } =
    last > after ? await get("log/events", { log, after, limit: last - after }) : { events: [] };
  const append = button({
    label: "Append",
    route: "log/append",
    query: { log },
    question: `Append to ${log}`,
    done: ({ position }) => `Appended event ${position}.`,
    fields: [
      { name: "key", label: "Key" },
      {
        name: "body",
        label: "Payload",
        kind: "area",
        hint: "It is stored as it is typed, and cannot be taken back.",
      },
    ],
  });
  const body = [
    heading({ title: log, trail: [["Logs", address("logs")]], actions: append }),
    facts({
      "Last position": [number(extent.end), rateOf(extent)],
      "Trimmed through": extent.trimmed > 0 && number(extent.trimmed),
      Processors: readersOf(extent),
    }),
    section("Events", [
      table(events.toReversed(), ({ position }) => position, "No event is kept here.", [
        ["Position", ({ position }) => number(position), "number"],
        ["When", (event) => time(event.time)],
        ["Key", ({ key }) => excerpt(key), "name"],
        ["Payload", (event) => [excerpt(payloadText(event), "code"), pairs(event.metadata)], "wide"],
      ]),
      pager(after > extent.trimmed ? String(after) : ""),
    ]),
  ];
  return { title: log, body };
}

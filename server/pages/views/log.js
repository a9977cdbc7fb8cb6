// One log, and its events.

import { button } from "../lib/actions.js";
import { get } from "../lib/api.js";
import { facts, heading, section } from "../lib/blocks.js";
import { number } from "../lib/format.js";
import { pager, table } from "../lib/lists.js";
import { address } from "../lib/route.js";
import { excerpt, pairs, payloadText, time } from "../lib/text.js";
import { appendRate, readersOf } from "./logs.js";

const pageSize = 50;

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
      "Last position": [number(extent.end), appendRate(extent)],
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

// The list of event logs.

import { get } from "../lib/api.js";
import { heading, section } from "../lib/blocks.js";
import { table } from "../lib/lists.js";
import { rateLine, ratesOf } from "../lib/rates.js";
import { places } from "../lib/route.js";
import { figure, link, nameLink, row } from "../lib/text.js";

/** @param {Log} log */
export const readersOf = ({ processors }) =>
  processors.length > 0 && row(processors.map((name) => link(places.processor(name), name)));
/** @param {Log} log */
export const appendRate = ({ log, end }) => rateLine(ratesOf(["log", log], end), "busy");

/** @type {Page} */
export async function logs() {
  const all = await get("logs");
  const list = table(all.logs, ({ log }) => log, "No log has been used.", [
    ["Log", ({ log }) => nameLink(places.log(log), log), "name"],
    ["Processors", readersOf, "wide"],
    ["Events kept", ({ end, trimmed }) => figure(end - trimmed), "number"],
    ["Last position", ({ end }) => figure(end), "number"],
    ["Appended", appendRate, "number"],
  ]);
  return { title: "Logs", body: [heading({ title: "Logs" }), section("All logs", list)] };
}

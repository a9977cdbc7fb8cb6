// What a pipeline's run and a job's execution have in common.

import { get } from "../lib/api.js";
import { notice } from "../lib/blocks.js";
import { address } from "../lib/route.js";
import { link, pairs } from "../lib/text.js";
import { lackOfHost } from "./health.js";

/** @param {Run} run */
export const causeOf = ({ failures: [first] }) =>
  first ? [first.task, first.message].filter(Boolean).join(": ") : "";

/**
 * Says so if no process holds it, or could start it.
 * @type {(name: string, run: {state: string, owner: string}) => Promise<Content>}
 */
export async function whyItWaits(name, { state, owner }) {
  if (state === "ready") return lackOfHost((await get("nodes")).nodes, "run", name);
  return state === "running" && !owner && notice("bad", "No process holds this run. It waits to be resumed.");
}

/** @param {{owner: string, parent: string, params: Texts}} run */
export const runFacts = ({ owner, parent, params }) => ({
  Owner: owner,
  Parent: parent && link(address("run", { id: parent }), parent),
  Parameters: pairs(params),
});

// The list of processors.

import { get } from "../lib/api.js";
import { heading, section } from "../lib/blocks.js";
import { duration } from "../lib/format.js";
import { table } from "../lib/lists.js";
import { places } from "../lib/route.js";
import { badge } from "../lib/states.js";
import { figure, nameLink } from "../lib/text.js";
import { lagAge, lagAgeOf, parkedIn } from "../work/health.js";

/** The worst first. */
const states = ["failing", "stalled", "lagging", "parked", "replaying", "running", "unclaimed", "caught up"];

/** @param {Segment} segment */
export function segmentState({ failures, owner, lag, lag_age, parked, replay_until }) {
  if (failures > 0) return "failing";
  if (!owner) return lag > 0 ? "stalled" : "unclaimed";
  if (lag_age >= lagAge) return "lagging";
  if (parked > 0) return "parked";
  if (replay_until !== undefined) return "replaying";
  return lag > 0 ? "running" : "caught up";
}

/** @param {Processor} processor */
export const worstState = ({ segments }) =>
  states[Math.min(...segments.map((segment) => states.indexOf(segmentState(segment))))];
/** @param {Processor[]} all */
export const processorTable = (all) =>
  table(all, ({ name }) => name, "No processor has been started.", [
    ["Processor", ({ name }) => nameLink(places.processor(name), name), "name"],
    ["State", (one) => badge(worstState(one))],
    ["Log", ({ log }) => nameLink(places.log(log), log), "name"],
    ["Instances", ({ instances }) => figure(instances.length), "number"],
    ["Segments", ({ segments }) => figure(segments.length), "number"],
    ["Lag", ({ lag }) => figure(lag), "number"],
    ["Oldest", (one) => one.lag > 0 && duration(lagAgeOf(one)), "number"],
    ["Parked", (one) => figure(parkedIn(one), "warn"), "number"],
  ]);

/** @type {Page} */
export async function processors() {
  const all = await get("processors");
  return {
    title: "Processors",
    body: [heading({ title: "Processors" }), section("All processors", processorTable(all.processors))],
  };
}

// The list of queues.

import { get } from "../lib/api.js";
import { heading, section } from "../lib/blocks.js";
import { duration } from "../lib/format.js";
import { table } from "../lib/lists.js";
import { rateLine, ratesOf } from "../lib/rates.js";
import { places } from "../lib/route.js";
import { badge } from "../lib/states.js";
import { figure, nameLink } from "../lib/text.js";
import { lagAge } from "../work/health.js";

/** @param {Queue} queue */
export function queueState({ paused, suspended_until, oldest_ready_age }) {
  if (paused) return "paused";
  if (suspended_until) return "suspended";
  return oldest_ready_age >= lagAge ? "lagging" : "running";
}

/** @type {(queue: Queue, total: "acknowledged" | "failures") => HTMLElement} */
export const queueRate = (queue, total) =>
  rateLine(ratesOf([total, queue.queue], queue[total]), total === "failures" ? "bad" : "good");

/** @param {Queue[]} all */
export const queueTable = (all) =>
  table(all, ({ queue }) => queue, "No queue has been used.", [
    ["Queue", ({ queue }) => nameLink(places.queue(queue), queue), "name"],
    ["State", (queue) => badge(queueState(queue))],
    ["Ready", ({ ready }) => figure(ready), "number"],
    ["Oldest", ({ ready, oldest_ready_age }) => ready > 0 && duration(oldest_ready_age), "number"],
    ["Delayed", ({ delayed }) => figure(delayed), "number"],
    ["In flight", ({ in_flight }) => figure(in_flight), "number"],
    ["Dead", ({ dead }) => figure(dead, "bad"), "number"],
    ["Acknowledged", (queue) => queueRate(queue, "acknowledged"), "number"],
    ["Failures", (queue) => queueRate(queue, "failures"), "number"],
  ]);

/** @type {Page} */
export async function queues() {
  const all = await get("queues");
  return {
    title: "Queues",
    body: [heading({ title: "Queues" }), section("All queues", queueTable(all.queues))],
  };
}

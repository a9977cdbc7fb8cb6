// How a pipeline's task stands, for both its graph and its table.

import { distance, number } from "../lib/format.js";

/** @param {Task} task */
export function stateOf(task) {
  if (task.restart_due) return "retrying";
  return task.paused ? "paused" : task.state;
}

/** @param {Task} task */
export const isTripped = (task) => task.breaker === "open" || task.breaker === "half_open";

/** What matters more than its state, if anything does. @param {Task} task */
export function flagOf(task) {
  if (isTripped(task)) return task.breaker === "open" ? "breaker open" : "half open";
  return task.bottleneck ? "bottleneck" : "";
}

/** @param {Task} task */
export const hasQueue = (task) => task.state === "running" && task.from.length > 0 && task.queue_capacity > 0;
/** @param {Task} task */
export const depthOf = (task) => `${number(task.queue_depth)} / ${number(task.queue_capacity)}`;

/** @param {Task} task */
export function noteOn(task) {
  if (task.restart_due)
    return `Again ${distance(task.restart_due)}${task.failure ? `: ${task.failure.message}` : ""}`;
  if (task.waiting) return `Waiting: ${task.waiting}`;
  if (task.breaker === "open")
    return task.breaker_until
      ? `A trial call goes ${distance(task.breaker_until)}`
      : "Forced open until it is reset";
  return task.failure?.message ?? (task.finally ? "Runs last, whatever the outcome" : "");
}

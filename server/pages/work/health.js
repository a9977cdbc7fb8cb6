// Judges whether work is held up, so that every view says the same.

import { notice } from "../lib/blocks.js";
import { secondsBetween, sum } from "../lib/format.js";

/** Work that has waited this many seconds is lagging. */
export const lagAge = 30;

/** @type {(nodes: ClusterNode[], kind: string, name: string) => boolean} A "run" is of a pipeline or a job. */
export const isHosted = (nodes, kind, name) =>
  nodes.some(({ hosts }) =>
    hosts.some(
      (hosted) =>
        (kind === "run" ? ["pipeline", "job"] : [kind]).includes(hosted.kind) && hosted.name === name,
    ),
  );

/** A notice, unless some node hosts it. @type {(nodes: ClusterNode[], kind: string, name: string) => Content} */
export const lackOfHost = (nodes, kind, name) =>
  !isHosted(nodes, kind, name) && notice("warn", `No node hosts ${name}, so this waits until one does.`);

/** A pipeline that reads a queue is not listed as its host, so there must also be no progress. @type {(queue: Queue, nodes: ClusterNode[]) => boolean} */
export const lacksConsumer = ({ queue, oldest_ready_age, in_flight }, nodes) =>
  oldest_ready_age >= lagAge && in_flight === 0 && !isHosted(nodes, "queue", queue);

/** @param {Schedule} schedule */
export const isOverdue = ({ next_due }) => next_due !== undefined && secondsBetween(next_due) >= lagAge;

/** The seconds for which its oldest unhandled event has waited. @param {Processor} processor */
export const lagAgeOf = ({ segments }) => Math.max(...segments.map(({ lag_age }) => lag_age));
/** @param {Processor} processor */
export const parkedIn = ({ segments }) => sum(segments.map(({ parked }) => parked));

// Draws a job's graph, with the path that an execution took.

import { h } from "../lib/dom.js";
import { badge, toneOf } from "../lib/states.js";
import { muted, timeTaken } from "../lib/text.js";
import { drawGraph } from "./draw.js";
import { flatten, pathTaken } from "./job-path.js";

/** @import { GraphNode } from "./draw.js" */
/** @import { Place } from "./job-path.js" */
/** @typedef {{exit?: string, failed?: boolean, step?: JobStep}} Visit */

/**
 * Decisions, and steps that a restart passed over, are known only from the history.
 * @type {(steps: JobStep[], entries: Entry[]) => Map<string, Visit>}
 */
function visitsOf(steps, entries) {
  /** @type {Map<string, Visit>} */
  const visits = new Map();
  for (const { event, task = "", detail } of entries) {
    if (event === "decided") visits.set(task, { exit: detail });
    if (event === "step-passed-over") visits.set(task, { exit: detail.replace("exit status ", "") });
  }
  for (const step of steps) {
    const goesOn = step.ended && step.batch_status !== "STOPPED";
    visits.set(step.name, {
      step,
      exit: goesOn ? step.exit_status : undefined,
      failed: step.batch_status === "FAILED",
    });
  }
  return visits;
}

/** @type {(place: Place, visit: Visit | undefined, isReached: boolean) => string} */
function lookOf({ kind, label }, visit, isReached) {
  if (visit?.step) return toneOf(visit.step.batch_status);
  if (!isReached) return "idle unreached";
  return kind === "ending" && label === "fail" ? "bad" : "good";
}

/** @type {(place: Place, visit: Visit | undefined) => HTMLElement} */
function outcomeOf({ kind }, visit) {
  const step = visit?.step;
  if (step)
    return h(
      "span",
      { class: "spread" },
      badge(step.batch_status),
      muted(timeTaken(step.started, step.ended)),
    );
  if (kind === "step") return h("small", {}, visit ? "completed earlier" : "not run");
  return h("small", {}, visit ? `decided ${visit.exit}` : "decision");
}

/** @type {(place: Place, visit: Visit | undefined, isReached: boolean) => GraphNode} */
function nodeOf(place, visit, isReached) {
  const { id, kind, label } = place;
  const element = h("div", {
    class: `node ${kind} ${lookOf(place, visit, isReached)}`,
    title: `${kind} ${label}`,
  });
  if (kind === "split" || kind === "join") return { id, width: 14, height: 14, element };
  element.append(h("b", {}, label));
  if (kind === "ending") return { id, width: 64, height: 28, element };
  element.append(outcomeOf(place, visit));
  return { id, width: kind === "step" ? 156 : 132, height: 64, element };
}

/** @type {(elements: JobElement[], steps: JobStep[], entries: Entry[]) => HTMLElement} Of one execution. */
export function jobGraph(elements, steps, entries) {
  const visits = visitsOf(steps, entries);
  const graph = flatten(elements);
  const { reached, taken } = pathTaken(graph, visits);
  const nodes = graph.places.map((place) =>
    nodeOf(
      place,
      place.id === `at ${place.label}` ? visits.get(place.label) : undefined,
      reached.has(place.id),
    ),
  );
  const links = graph.ways.map((way) => ({ ...way, look: taken.has(way) ? "taken" : "", label: way.on }));
  return drawGraph(nodes, links, 56);
}

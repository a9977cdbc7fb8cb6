// Finds, in the overview's figures, what an operator should look at, and why.

import { counted, duration, words } from "../lib/format.js";
import { countOf } from "../lib/lists.js";
import { address, placeOfRun, places } from "../lib/route.js";
import { redriveAll, resetBreaker, resumeQueue, retryFlow, retryRun } from "./commands.js";
import { isHosted, isOverdue, lacksConsumer, lagAge, lagAgeOf, parkedIn } from "./health.js";
import { causeOf } from "./runs.js";

/**
 * @typedef {object} Finding
 * @property {string} state
 * @property {string} kind
 * @property {string} name
 * @property {string} href
 * @property {string} why
 * @property {string} [when]
 * @property {Content} [remedy]
 * @property {[label: string, href: string]} [others] Leads to all that are like it.
 */

/**
 * @typedef {object} Details
 * @property {Map<string, string>} deathCauses By queue, the error of its first dead message.
 * @property {Map<string, boolean>} retryable By the ids of flows' runs.
 */

/** What holds work up now comes before what has already failed. */
const urgency = [
  "stalled",
  "overdue",
  "blocked",
  "failing",
  "breaker open",
  "failed",
  "timed-out",
  "dead",
  "parked",
  "lagging",
  "paused",
];
/** So many of each type and state are named, and a link leads to the rest. */
export const mostAlike = 2;

/** @type {(type: FlowType, nodes: ClusterNode[], retryable: Map<string, boolean>) => Generator<Finding>} */
function* inFlows(tally, nodes, retryable) {
  const { type, counts, attention } = tally;
  if (counts.running > 0 && !isHosted(nodes, "flow", type)) {
    const why = `No node hosts this type, so nothing moves in the ${countOf([tally], "running")} that should be running.`;
    yield { state: "stalled", kind: "flow type", name: type, href: places.flow(type), why };
  }
  for (const [state, flows] of Map.groupBy(attention, (flow) => flow.state)) {
    const named = flows.slice(0, mostAlike);
    for (const flow of named) {
      const hasOthers = flow === named.at(-1) && counts[state] > named.length;
      yield {
        state,
        kind: `${type} flow`,
        name: flow.id,
        href: places.flow(type, flow.id),
        when: flow.ended,
        why: flow.reason || (state === "paused" ? "It starts no attempts until it is resumed." : ""),
        remedy: retryable.get(flow.run_id) && retryFlow(flow),
        others: hasOthers
          ? [`All ${countOf([tally], state)} ${words(state)}`, address("flows", { type, state })]
          : undefined,
      };
    }
  }
}

/** @type {(runs: Overview["runs"], nodes: ClusterNode[]) => Generator<Finding>} */
function* inRuns(runs, nodes) {
  /** @param {Run} run */
  const about = (run) => ({
    kind: `${run.pipeline} ${run.is_job ? "job" : "pipeline"}`,
    name: run.id,
    href: placeOfRun(run),
  });
  for (const { run, owner, open_breakers } of runs.running) {
    if (!owner)
      yield { ...about(run), state: "stalled", why: "No process holds it. It waits to be resumed." };
    for (const task of open_breakers)
      yield {
        ...about(run),
        state: "breaker open",
        why: `The breaker of ${task} holds its calls back.`,
        remedy: resetBreaker(run.id, task),
      };
  }
  for (const run of runs.ready.filter(({ pipeline }) => !isHosted(nodes, "run", pipeline)))
    yield {
      ...about(run),
      state: "stalled",
      why: `No node hosts ${run.pipeline}, so it cannot start.`,
      when: run.created,
    };
  for (const run of runs.failed) {
    const hasOthers = run === runs.failed.at(-1) && runs.counts.failed > runs.failed.length;
    yield {
      ...about(run),
      state: "failed",
      why: causeOf(run),
      when: run.ended,
      remedy: !run.is_job && !run.parent && retryRun(run.id),
      others: hasOthers
        ? [`All ${countOf([runs], "failed")} failed`, address("runs", { state: "failed" })]
        : undefined,
    };
  }
}

/** @type {(queue: Queue, nodes: ClusterNode[], deathCause?: string) => Generator<Finding>} */
function* inQueue(queue, nodes, deathCause) {
  const { queue: name, ready, dead, oldest_ready_age: age } = queue;
  const about = { kind: "queue", name, href: address("queue", { queue: name, state: "ready" }) };
  const backlog = `${counted(ready, "message")} ready${ready ? `, the oldest for ${duration(age)}` : ""}.`;
  if (dead > 0) {
    const href = address("queue", { queue: name, state: "dead" });
    yield {
      ...about,
      href,
      state: "dead",
      why: `${counted(dead, "message")}${deathCause ? `, the first of which failed with: ${deathCause}` : "."}`,
      remedy: redriveAll(queue),
    };
  }
  if (queue.paused || queue.suspended_until)
    yield { ...about, state: "paused", why: backlog, remedy: resumeQueue(queue) };
  else if (lacksConsumer(queue, nodes))
    yield { ...about, state: "stalled", why: `No node consumes it: ${backlog}` };
  else if (age >= lagAge) yield { ...about, state: "lagging", why: backlog };
}

/** @param {Processor} processor @returns {Generator<Finding>} */
function* inProcessor(processor) {
  const { name, segments, instances, lag } = processor;
  const about = { kind: "processor", name, href: places.processor(name) };
  const failing = segments.filter(({ failures }) => failures > 0);
  const age = lagAgeOf(processor);
  const behind = `${counted(lag, "event")} behind, the oldest by ${duration(age)}.`;
  if (instances.length === 0 && lag > 0)
    yield { ...about, state: "stalled", why: `No process runs it: ${behind}` };
  else if (failing.length > 0)
    yield {
      ...about,
      state: "failing",
      why: `${failing.length} of ${counted(segments.length, "segment")}: ${failing[0].error}`,
    };
  else if (age >= lagAge) yield { ...about, state: "lagging", why: behind };
  const parked = parkedIn(processor);
  if (parked > 0)
    yield { ...about, state: "parked", why: `${counted(parked, "event")} set aside after a failure.` };
}

/** @type {(overview: Overview, details: Details) => Generator<Finding>} */
function* inOverview({ flow_types, runs, queues, processors, nodes, schedules }, { deathCauses, retryable }) {
  for (const { name } of nodes.filter(({ state }) => state === "overdue")) {
    const why = "It has been silent for half of its lease.";
    yield { state: "overdue", kind: "node", name, href: address("nodes"), why };
  }
  for (const { name, next_due } of schedules.filter(isOverdue)) {
    const why = "No process has started the run that was due.";
    yield { state: "overdue", kind: "schedule", name, href: address("schedules"), why, when: next_due };
  }
  for (const type of flow_types) yield* inFlows(type, nodes, retryable);
  yield* inRuns(runs, nodes);
  for (const queue of queues) yield* inQueue(queue, nodes, deathCauses.get(queue.queue));
  for (const processor of processors) yield* inProcessor(processor);
}

/** The most urgent first. @type {(overview: Overview, details: Details) => Finding[]} */
export const findings = (overview, details) =>
  [...inOverview(overview, details)].sort((a, b) => urgency.indexOf(a.state) - urgency.indexOf(b.state));

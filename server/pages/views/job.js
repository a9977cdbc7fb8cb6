// An instance of a job: its graph with the path taken, and its executions.

import { drawGraph } from "../graph/draw.js";
import { flatten, pathTaken } from "../graph/job-path.js";
import { button } from "../lib/actions.js";
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";

import { history, table } from "../lib/lists.js";
import {
  badge,
  empty,
  excerpt,
  facts,
  failureNotice,
  figure,
  fullTime,
  heading,
  link,
  muted,
  notice,
  pairs,
  section,
  time,
  timeTaken,
  toneOf,
} from "../lib/parts.js";
import { address, places, varied } from "../lib/route.js";
import { lackOfHost } from "./attention.js";
import { paramsField } from "./commands.js";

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

/** @type {(place: import("../graph/job-path.js").Place, visit: Visit | undefined, isReached: boolean) => import("../graph/draw.js").GraphNode} */
function nodeOf({ id, kind, label }, visit, isReached) {
  const step = visit?.step;
  const tone = step
    ? toneOf(step.batch_status)
    : !isReached
      ? "idle unreached"
      : label === "fail" && kind === "ending"
        ? "bad"
        : "good";
  const attributes = { class: `node ${kind} ${tone}`, title: `${kind} ${label}` };
  if (kind === "split" || kind === "join")
    return { id, width: 14, height: 14, element: h("div", attributes) };
  if (kind === "ending")
    return { id, width: 64, height: 28, element: h("div", attributes, h("b", {}, label)) };
  const outcome = step
    ? h("span", { class: "spread" }, badge(step.batch_status), muted(timeTaken(step.started, step.ended)))
    : h(
        "small",
        {},
        !visit
          ? kind === "step"
            ? "not run"
            : "decision"
          : kind === "step"
            ? "completed earlier"
            : `decided ${visit.exit}`,
      );
  return {
    id,
    width: kind === "step" ? 156 : 132,
    height: 64,
    element: h("div", attributes, h("b", {}, label), outcome),
  };
}

/** @type {(elements: JobElement[], visits: Map<string, Visit>) => HTMLElement} */
function graphOf(elements, visits) {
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

/** @param {JobStep[]} steps */
function stepTable(steps) {
  const hasChunks = steps.some(({ metrics }) => metrics.commits > 0);
  return table(steps, (step) => step.step_execution_id, "No step has started.", [
    ["Step", (step) => excerpt(step.name), "name"],
    ["Status", (step) => badge(step.batch_status)],
    ["Exit status", (step) => excerpt(step.exit_status), "name"],
    ["Took", (step) => timeTaken(step.started, step.ended), "number"],
    hasChunks && ["Read", ({ metrics }) => figure(metrics.read), "number"],
    hasChunks && ["Written", ({ metrics }) => figure(metrics.written), "number"],
    hasChunks && ["Filtered", ({ metrics }) => figure(metrics.filtered), "number"],
    hasChunks && [
      "Skips",
      ({ metrics }) => figure(metrics.read_skips + metrics.process_skips + metrics.write_skips, "warn"),
      "number",
    ],
    ["Failure", (step) => excerpt(step.failure?.message), "wide"],
  ]);
}

/** @type {(id: string, latest: JobExecution) => Content} */
function actionsOf(id, { job, batch_status, ended, params }) {
  const query = { id };
  if (!ended) {
    return button({
      label: "Stop",
      look: "danger",
      route: "job/stop",
      query,
      done: `Asked ${id} to stop.`,
      question: `Stop ${id}?`,
      effect: "Its running steps are stopped. It can be restarted.",
    });
  }
  const canRestart = batch_status === "FAILED" || batch_status === "STOPPED";
  return [
    canRestart &&
      button({
        label: "Restart",
        look: "primary",
        route: "job/restart",
        query,
        done: `Submitted a restart of ${id}.`,
        question: `Restart ${id}`,
        effect: "The new execution has only these parameters.",
        fields: [paramsField(params)],
      }),
    canRestart &&
      button({
        label: "Abandon",
        look: "danger",
        route: "job/abandon",
        query,
        done: `Abandoned ${id}.`,
        question: `Abandon ${id}?`,
        effect: "It can never be restarted.",
      }),
    button({
      label: "Remove",
      look: "danger",
      route: "job/remove",
      query,
      done: `Removed ${id}.`,
      leadsTo: () => places.job(job),
      question: `Remove ${id}?`,
      effect: "The instance and all its executions are deleted for good.",
    }),
  ];
}

/** @type {Page} */
export async function job({ id, execution }) {
  const [{ graph, executions }, { entries }] = await Promise.all([
    get("job", { id }),
    get("run/history", { id }),
  ]);
  const latest = executions[executions.length - 1];
  const shown = executions.find(({ execution_id }) => execution_id === execution) ?? latest;
  // The history gives this as each entry's attempt.
  const ordinal = executions.indexOf(shown) + 1;
  /** @param {JobExecution} one */
  const nameOf = (one) => `Execution ${executions.indexOf(one) + 1}`;
  const body = [
    heading({
      title: id,
      trail: [
        ["Jobs", address("jobs")],
        [latest.job, places.job(latest.job)],
      ],
      state: latest.batch_status,
      actions: actionsOf(id, latest),
    }),
    shown !== latest && notice("idle", `${nameOf(shown)} is shown, and is not the latest.`),
    shown.started &&
      !shown.ended &&
      !shown.owner &&
      notice("bad", "No process holds this execution. It waits to be resumed."),
    shown.state === "ready" && lackOfHost((await get("nodes")).nodes, "run", shown.job),
    shown.failures.map((failure) =>
      failureNotice(failure, `The job failed${failure.task && ` at ${failure.task}`}`),
    ),
    facts({
      Execution: `${ordinal} of ${executions.length}`,
      Created: fullTime(shown.created),
      [shown.ended ? "Took" : "Running for"]: timeTaken(shown.started, shown.ended),
      "Exit status": shown.exit_status,
      Owner: shown.owner,
      Parent: shown.parent && link(places.run("", shown.parent), shown.parent),
      Parameters: pairs(shown.params),
    }),
    section(
      "Path",
      graph?.elements.length
        ? graphOf(
            graph.elements,
            visitsOf(
              shown.steps,
              entries.filter(({ attempt }) => attempt === ordinal),
            ),
          )
        : empty("Its steps are known once a process has taken it up."),
    ),
    section("Steps", stepTable(shown.steps)),
    section(
      "Executions",
      table(executions.toReversed(), (one) => one.execution_id, "", [
        [
          "Execution",
          (one) =>
            one === shown
              ? h("b", {}, nameOf(one))
              : link(varied({ execution: one.execution_id }), nameOf(one)),
        ],
        ["Status", (one) => badge(one.batch_status)],
        ["Exit status", (one) => excerpt(one.exit_status), "name"],
        ["Created", (one) => time(one.created)],
        ["Took", (one) => timeTaken(one.started, one.ended), "number"],
        ["Failure", (one) => excerpt(one.failures[0]?.message), "wide"],
      ]),
    ),
    history(entries, "Step"),
  ];
  return { title: id, body };
}

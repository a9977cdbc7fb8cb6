// An instance of a job: its graph with the path taken, and its executions.

import { jobGraph } from "../graph/job.js";
import { button, dangerButton } from "../lib/actions.js";
import { get } from "../lib/api.js";
import { empty, facts, failureNotice, heading, notice, section } from "../lib/blocks.js";
import { h } from "../lib/dom.js";
import { table } from "../lib/lists.js";
import { address, places, varied } from "../lib/route.js";
import { badge } from "../lib/states.js";
import { excerpt, figure, fullTime, link, time, timeTaken } from "../lib/text.js";
import { paramsField } from "../work/commands.js";
import { history } from "../work/history.js";
import { runFacts, whyItWaits } from "../work/runs.js";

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
    return dangerButton("Stop", id, {
      route: "job/stop",
      query,
      done: `Asked ${id} to stop.`,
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
      dangerButton("Abandon", id, {
        route: "job/abandon",
        query,
        done: `Abandoned ${id}.`,
        effect: "It can never be restarted.",
      }),
    dangerButton("Remove", id, {
      route: "job/remove",
      query,
      done: `Removed ${id}.`,
      leadsTo: () => places.job(job),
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
  const ownEntries = entries.filter(({ attempt }) => attempt === ordinal);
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
    await whyItWaits(shown.job, shown),
    shown.failures.map((failure) =>
      failureNotice(failure, `The job failed${failure.task && ` at ${failure.task}`}`),
    ),
    facts({
      Execution: `${ordinal} of ${executions.length}`,
      Created: fullTime(shown.created),
      [shown.ended ? "Took" : "Running for"]: timeTaken(shown.started, shown.ended),
      "Exit status": shown.exit_status,
      ...runFacts(shown),
    }),
    section(
      "Path",
      graph?.elements.length
        ? jobGraph(graph.elements, shown.steps, ownEntries)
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

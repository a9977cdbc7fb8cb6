// A pipeline's run, as a live graph and as a table of its tasks.

import { pipelineGraph, pipelineLegend } from "../graph/pipeline.js";
import { button, dangerButton } from "../lib/actions.js";
import { get } from "../lib/api.js";
import { empty, facts, failureNotice, heading, section } from "../lib/blocks.js";
import { number } from "../lib/format.js";
import { table } from "../lib/lists.js";
import { address, varied } from "../lib/route.js";
import { badge, toneOf } from "../lib/states.js";
import { excerpt, figure, fullTime, link, timeTaken } from "../lib/text.js";
import { resetBreaker, retryRun } from "../work/commands.js";
import { history } from "../work/history.js";
import { runFacts, whyItWaits } from "../work/runs.js";
import { depthOf, flagOf, hasQueue, isTripped, noteOn, stateOf } from "../work/tasks.js";
import { job } from "./job.js";

const mostRows = 200;
const mostFailures = 5;

/** @type {(run: RunStatus, tasks: NamedTask[], showsAll: boolean) => HTMLElement} */
function taskTable(run, tasks, showsAll) {
  const isCut = tasks.length > mostRows && !showsAll;
  /** @param {Task} task */
  const rank = (task) =>
    ["bad", "warn", "busy", "idle", "good"].indexOf(toneOf(flagOf(task) || stateOf(task)));
  const shown = isCut ? tasks.toSorted((a, b) => rank(a) - rank(b)).slice(0, mostRows) : tasks;
  /** @param {NamedTask} task */
  const breakerButton = (task) =>
    isTripped(task)
      ? resetBreaker(run.id, task.name)
      : button({
          label: "Open breaker",
          route: "run/open-breaker",
          query: { id: run.id, task: task.name },
          done: `Asked for the breaker of ${task.name} to open.`,
          question: `Open the breaker of ${task.name}?`,
          effect: "The task makes no calls until its breaker is reset.",
        });
  return section(
    "Tasks",
    table(shown, ({ name }) => name, "", [
      ["Task", ({ name }) => excerpt(name), "name"],
      ["State", (task) => [badge(stateOf(task)), " ", flagOf(task) && badge(flagOf(task))]],
      ["Attempts", (task) => figure(task.attempts), "number"],
      ["In", (task) => figure(task.consumed), "number"],
      ["Out", (task) => figure(task.produced), "number"],
      tasks.some(hasQueue) && ["Queue", (task) => hasQueue(task) && depthOf(task), "number"],
      tasks.some(({ node }) => node && node !== run.owner && run.owner) && ["Node", ({ node }) => node],
      ["Note", (task) => excerpt(noteOn(task)), "wide"],
      ["", (task) => run.state === "running" && task.breaker && breakerButton(task), "actions"],
    ]),
    isCut && link(varied({ tasks: "all" }), `Show all ${number(tasks.length)}`),
  );
}

/** @param {RunStatus} run */
function actionsOf({ id, state }) {
  const query = { id };
  if (state === "failed" || state === "cancelled") return retryRun(id, "primary");
  return (
    state !== "completed" && [
      dangerButton("Cancel", id, {
        route: "run/cancel",
        query,
        done: `Asked ${id} to cancel.`,
        effect: "Its tasks are stopped, and its finally tasks run.",
      }),
      dangerButton("Terminate", id, {
        route: "run/terminate",
        query,
        done: `Asked ${id} to terminate.`,
        effect: "It ends at once, without its controller and without its finally tasks.",
      }),
    ]
  );
}

/** @type {Page} */
export async function run(params, memory) {
  const { id } = params;
  const status = await get("run", { id });
  if (status.is_job) return job(params, memory);
  const { entries } = await get("run/history", { id });
  const tasks = Object.entries(status.tasks)
    .map(([name, task]) => ({
      ...task,
      name,
      state: status.ended && task.state === "ready" ? "not run" : task.state,
    }))
    .sort((a, b) => a.order - b.order);
  const failures =
    status.failures.length > 0
      ? status.failures
      : tasks.flatMap(({ failure, name }) => (failure ? [{ ...failure, task: name }] : []));
  const body = [
    heading({
      title: id,
      trail: [["Pipelines", address("runs")]],
      state: status.state,
      actions: actionsOf(status),
    }),
    await whyItWaits(status.pipeline, status),
    status.state !== "completed" && failures.slice(0, mostFailures).map((failure) => failureNotice(failure)),
    facts({
      Pipeline: status.pipeline,
      Created: fullTime(status.created),
      [status.ended ? "Took" : "Open for"]: timeTaken(status.created, status.ended),
      ...runFacts(status),
    }),
    section(
      "Graph",
      tasks.length > 0
        ? pipelineGraph(status, tasks)
        : empty("Its tasks are known once a process has taken it up."),
      tasks.length > 0 && pipelineLegend(status),
    ),
    tasks.length > 0 && taskTable(status, tasks, params.tasks === "all"),
    history(entries, "Task"),
  ];
  return { title: id, body };
}

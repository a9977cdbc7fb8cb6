// A pipeline's run, as a live graph and as a table of its tasks.

import { drawGraph } from "../graph/draw.js";
import { button } from "../lib/actions.js";
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, distance, number } from "../lib/format.js";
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
  meter,
  muted,
  notice,
  pairs,
  row,
  section,
  time,
  timeTaken,
  toneOf,
} from "../lib/parts.js";
import { latestRate, ratesOf } from "../lib/rates.js";
import { address, places, varied } from "../lib/route.js";
import { lackOfHost } from "./attention.js";
import { resetBreaker, retryRun } from "./commands.js";
import { job } from "./job.js";

/** @typedef {Task & {name: string}} NamedTask */

const mostRows = 200;
const mostFailures = 5;

/** @param {Task} task */
const stateOf = (task) => (task.restart_due ? "retrying" : task.paused ? "paused" : task.state);
/** @param {Task} task */
const isTripped = (task) => task.breaker === "open" || task.breaker === "half_open";
/** @param {Task} task */
const flagOf = (task) =>
  task.breaker === "open" ? "breaker open" : isTripped(task) ? "half open" : task.bottleneck && "bottleneck";
/** @param {Task} task */
const hasQueue = (task) => task.state === "running" && task.from.length > 0 && task.queue_capacity > 0;
/** @param {Task} task */
const depthOf = (task) => `${number(task.queue_depth)} / ${number(task.queue_capacity)}`;

/** @param {Task} task */
function noteOn(task) {
  if (task.restart_due)
    return `Again ${distance(task.restart_due)}${task.failure ? `: ${task.failure.message}` : ""}`;
  if (task.waiting) return `Waiting: ${task.waiting}`;
  if (task.breaker === "open")
    return task.breaker_until
      ? `A trial call goes ${distance(task.breaker_until)}`
      : "Forced open until it is reset";
  return task.failure?.message ?? (task.finally ? "Runs last, whatever the outcome" : "");
}

/** @type {(run: RunStatus, task: NamedTask) => import("../graph/draw.js").GraphNode} */
function nodeOf(run, task) {
  const items = task.from.length > 0 ? task.consumed : task.produced;
  const rate =
    run.measured &&
    task.state === "running" &&
    items > 0 &&
    latestRate(ratesOf(["task", run.id, task.name], items, Date.parse(run.measured)));
  const flag = flagOf(task);
  const details = [
    task.attempts > 1 && `attempt ${task.attempts}`,
    task.live_workers > 1 && `${task.live_workers} workers`,
    task.finally && "finally",
  ];
  const element = h(
    "div",
    { class: `node ${toneOf(flag || stateOf(task))}`, title: noteOn(task) },
    h("b", { title: task.name }, task.name),
    h(
      "span",
      { class: "spread" },
      badge(flag || stateOf(task)),
      muted(rate || ((task.ended || task.state === "running") && timeTaken(task.started, task.ended))),
    ),
    h("small", {}, [items > 0 && counted(items, "item"), ...details].filter(Boolean).join(" · ")),
    hasQueue(task) &&
      h(
        "small",
        { class: "spread", title: "Items in its queue" },
        meter(task.queue_depth / task.queue_capacity, flag ? "warn" : "busy"),
        depthOf(task),
      ),
  );
  return { id: task.name, width: 184, height: hasQueue(task) ? 106 : 86, element };
}

/** @type {(run: RunStatus, tasks: NamedTask[]) => HTMLElement} */
function graphOf(run, tasks) {
  const followed = new Set(
    tasks.filter((task) => !task.finally).flatMap(({ from, needs }) => [...from, ...needs]),
  );
  const last = tasks.filter((task) => !task.finally && !followed.has(task.name)).map(({ name }) => name);
  /** @param {Task} task */
  const runsAfter = (task) =>
    task.finally && task.from.length + task.needs.length === 0 ? last : task.needs;
  const links = tasks.flatMap((task) => [
    ...task.from.map((from) => ({ from, to: task.name, look: task.state === "running" ? "taken" : "" })),
    ...runsAfter(task).map((from) => ({ from, to: task.name, look: "dashed" })),
  ]);
  return drawGraph(
    tasks.map((task) => nodeOf(run, task)),
    links.filter(({ from }) => Object.hasOwn(run.tasks, from)),
    40,
  );
}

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
      ["State", (task) => [badge(stateOf(task)), " ", flagOf(task) && badge(String(flagOf(task)))]],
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
      button({
        label: "Cancel",
        look: "danger",
        route: "run/cancel",
        query,
        done: `Asked ${id} to cancel.`,
        question: `Cancel ${id}?`,
        effect: "Its tasks are stopped, and its finally tasks run.",
      }),
      button({
        label: "Terminate",
        look: "danger",
        route: "run/terminate",
        query,
        done: `Asked ${id} to terminate.`,
        question: `Terminate ${id}?`,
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
  const legend = row(
    h("span", { class: "legend" }, "items"),
    h("span", { class: "legend dashed" }, "runs after"),
    status.measured && !status.ended && muted("measured ", time(status.measured)),
  );
  const body = [
    heading({
      title: id,
      trail: [["Pipelines", address("runs")]],
      state: status.state,
      actions: actionsOf(status),
    }),
    status.state === "running" &&
      !status.owner &&
      notice("bad", "No process holds this run. It waits to be resumed."),
    status.state !== "completed" && failures.slice(0, mostFailures).map((failure) => failureNotice(failure)),
    status.state === "ready" && lackOfHost((await get("nodes")).nodes, "run", status.pipeline),
    facts({
      Pipeline: status.pipeline,
      Created: fullTime(status.created),
      [status.ended ? "Took" : "Open for"]: timeTaken(status.created, status.ended),
      Owner: status.owner,
      Parent: status.parent && link(places.run("", status.parent), status.parent),
      Parameters: pairs(status.params),
    }),
    section(
      "Graph",
      tasks.length > 0
        ? graphOf(status, tasks)
        : empty("Its tasks are known once a process has taken it up."),
      tasks.length > 0 && legend,
    ),
    tasks.length > 0 && taskTable(status, tasks, params.tasks === "all"),
    history(entries, "Task"),
  ];
  return { title: id, body };
}

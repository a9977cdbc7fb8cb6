// Draws a pipeline's tasks, with their live figures.

import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { latestRate, ratesOf } from "../lib/rates.js";
import { badge, toneOf } from "../lib/states.js";
import { meter, muted, time, timeTaken } from "../lib/text.js";
import { depthOf, flagOf, hasQueue, noteOn, stateOf } from "../work/tasks.js";
import { drawGraph } from "./draw.js";

/** @type {(run: RunStatus, task: NamedTask) => import("./draw.js").GraphNode} */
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
export function pipelineGraph(run, tasks) {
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

/** @param {RunStatus} run */
export const pipelineLegend = ({ measured, ended }) => [
  h("span", { class: "legend" }, "items"),
  h("span", { class: "legend dashed" }, "runs after"),
  measured && !ended && muted("measured ", time(measured)),
];

// The actions that more than one view offers.

import { button } from "../lib/actions.js";
import { counted } from "../lib/format.js";

/** @type {(id: string, look?: "primary") => Content} */
export const retryRun = (id, look) =>
  button({
    label: "Retry",
    look,
    route: "run/retry",
    query: { id },
    done: `Offered ${id} to its hosts again.`,
  });

/** A run that was compensated keeps no execution for a retry to take up. @param {FlowStatus} flow */
export const canRetry = ({ state, executions }) => state === "failed" && executions.length > 0;

/** @type {(flow: Flow, look?: "primary") => Content} */
export const retryFlow = ({ type, id }, look) =>
  button({ label: "Retry", look, route: "flow/retry", query: { type, id }, done: `Retrying ${id}.` });

/** @type {(id: string, task: string) => Content} */
export const resetBreaker = (id, task) =>
  button({
    label: "Reset breaker",
    route: "run/reset-breaker",
    query: { id, task },
    done: `Asked for the breaker of ${task} to be reset.`,
  });

/** @param {Queue} queue */
export const redriveAll = ({ queue, dead }) =>
  button({
    label: "Redrive all",
    route: "queue/redrive",
    query: { queue, all: true },
    question: `Redrive ${counted(dead, "dead message")}?`,
    effect: `All that are dead in ${queue} become ready again, with their full number of deliveries.`,
    done: (answer) => `Redrove ${counted(answer.messages, "message")}.`,
  });

/** @param {Queue} queue */
export const resumeQueue = ({ queue }) =>
  button({ label: "Resume", route: "queue/resume", query: { queue }, done: `Resumed ${queue}.` });

/** @type {(params?: Texts) => import("../lib/actions.js").Field} */
export const paramsField = (params = {}) => ({
  name: "param",
  label: "Parameters",
  kind: "lines",
  hint: "One NAME=VALUE to a line.",
  value: Object.entries(params)
    .map((pair) => pair.join("="))
    .join("\n"),
});

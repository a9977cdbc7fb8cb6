// Draws a flow's history as a lane for each execution, with a bar for each wait and attempt.

import { h } from "../lib/dom.js";
import { counted, duration, now, number } from "../lib/format.js";
import { empty, muted } from "../lib/parts.js";

/** @typedef {{from: number, to: number, look: string, title: string}} Bar */
/** @typedef {{id: string, bars: Bar[], since?: number, waits: boolean, failures: number}} Lane `since` is when its next bar begins. */

const mostLanes = 60;
/** The events that end a bar, with its look. @type {Record<string, string | undefined>} */
const endings = {
  "attempt-failed": "bad",
  "step-completed": "good",
  "step-cancelled": "idle",
  "run-blocked": "bad",
};

/**
 * The history has no entry for the start of an execution or an attempt. An execution is taken to begin with the
 * decision that named its step, and an attempt with the end of the one before, so its bar includes the back-off.
 * @type {(flow: FlowStatus, entries: Entry[]) => Lane[]}
 */
function lanesOf(flow, entries) {
  /** @type {Map<string, Lane>} */
  const lanes = new Map();
  /** @type {Map<string, number>} */
  const namedAt = new Map();
  let lastCause = Date.parse(entries[0]?.time ?? flow.started);
  /** @param {string} id */
  const laneOf = (id) => {
    const lane = lanes.get(id) ?? {
      id,
      bars: [],
      since: namedAt.get(id.replace(/-\d+$/, "")) ?? lastCause,
      waits: false,
      failures: 0,
    };
    lanes.set(id, lane);
    return lane;
  };
  /** @type {(lane: Lane, to: number, look: string, title: string) => void} */
  const addBar = (lane, to, look, title) => {
    lane.bars.push({ from: lane.since ?? to, to, look, title });
    lane.since = to;
  };
  /** @type {(lane: Lane, at: number) => void} */
  const endWait = (lane, at) => {
    if (lane.waits) addBar(lane, at, "wait", "Waited");
    lane.waits = false;
  };

  for (const { time, event, execution, attempt, detail } of entries) {
    const at = Date.parse(time);
    const lane = execution ? laneOf(execution) : undefined;
    const look = endings[event];
    if (lane && event === "wait-began") Object.assign(lane, { since: at, waits: true });
    if (lane && look) {
      endWait(lane, at);
      const failed = look === "bad" || detail === "fail";
      addBar(lane, at, failed ? "bad" : look, `Attempt ${attempt || 1}: ${detail || "cancelled"}`);
      if (failed) ++lane.failures;
    }
    // The time for which the run lay failed belongs to no attempt.
    if (event === "run-retried") for (const one of lanes.values()) one.since = at;
    if (event === "step-completed")
      for (const step of /go to (.*)/s.exec(detail)?.[1].split(", ") ?? []) namedAt.set(step, at);
    if (look || event === "rpc-applied" || event === "cancel-requested") lastCause = at;
  }
  if (flow.ended) {
    for (const lane of lanes.values()) endWait(lane, Date.parse(flow.ended));
  } else {
    for (const { id, stage, not_before } of flow.executions) {
      const isHeld = stage === "waiting" || not_before || flow.state !== "running";
      addBar(laneOf(id), now(), isHeld ? "wait" : "busy", isHeld ? "Waiting" : "Running");
    }
  }
  return [...lanes.values()]
    .filter(({ bars }) => bars.length > 0)
    .sort((a, b) => a.bars[0].from - b.bars[0].from);
}

/** @type {(flow: FlowStatus, entries: Entry[]) => Content} */
export function timeline(flow, entries) {
  const all = lanesOf(flow, entries);
  const lanes = all.slice(-mostLanes);
  if (lanes.length === 0) return empty(flow.ended ? "No step ran." : "No step has started yet.");
  const start = lanes[0].bars[0].from;
  const length = Math.max(1, ...lanes.map(({ bars }) => bars[bars.length - 1].to - start));
  /** @param {Bar} bar */
  const barOf = ({ from, to, look, title }) =>
    h("span", {
      class: look,
      title: `${title} (${duration((to - from) / 1000)})`,
      style: `left:${(100 * (from - start)) / length}%;width:${(100 * (to - from)) / length}%`,
    });
  return h(
    "div",
    { class: "timeline" },
    all.length > lanes.length && muted(`The last ${mostLanes} of ${number(all.length)} executions`),
    lanes.map(({ id, bars, failures }) =>
      h(
        "div",
        { "data-key": id },
        h("b", { title: id }, id),
        h("div", { class: "track" }, bars.slice(-100).map(barOf)),
        h(
          "small",
          {},
          duration((bars[bars.length - 1].to - bars[0].from) / 1000),
          failures > 0 && h("span", { class: "bad tinted" }, ` · ${counted(failures, "failure")}`),
        ),
      ),
    ),
    h(
      "div",
      { "aria-hidden": "true" },
      h("span"),
      h(
        "small",
        { class: "spread" },
        [0, 0.25, 0.5, 0.75, 1].map((share) =>
          h("span", {}, share ? duration((share * length) / 1000) : "0"),
        ),
      ),
    ),
  );
}

export const timelineLegend = () =>
  [
    ["wait", "wait"],
    ["busy", "running"],
    ["bad", "failed attempt"],
    ["good", "completed"],
  ].map(([look, label]) => h("span", { class: `swatch ${look}` }, label));

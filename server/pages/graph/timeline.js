// Draws a flow's history as a lane for each execution, with a bar for each wait and attempt.

import { empty } from "../lib/blocks.js";
import { h } from "../lib/dom.js";
import { counted, duration, now, number, sum } from "../lib/format.js";
import { muted } from "../lib/text.js";

/** @typedef {{from: number, to: number, look: string, title: string}} Bar */
/** @typedef {{id: string, bars: Bar[], since: number, waits: boolean, failures: number}} Lane `since` is when its next bar begins. */

const mostLanes = 60;
const mostBars = 50;
/** The events that end a bar, with its look. @type {Record<string, string | undefined>} */
const endings = { "attempt-failed": "bad", "step-completed": "good", "step-cancelled": "idle" };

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
    lane.bars.push({ from: Math.min(lane.since, to), to, look, title });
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
    if (lane && event === "run-blocked") endWait(lane, at);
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
      const title = isHeld ? "Waiting" : "Running";
      addBar(laneOf(id), now(), isHeld ? "wait" : "busy", flow.state === "running" ? title : flow.state);
    }
  }
  return [...lanes.values()]
    .filter(({ bars }) => bars.length > 0)
    .sort((a, b) => a.bars[0].from - b.bars[0].from);
}

/**
 * Maps times to shares of the width, and back. A stretch without any attempt gets at most twice the room that all
 * attempts have, so that a day's wait does not hide them.
 * @param {Bar[]} bars
 */
function scaleOf(bars) {
  const times = [...new Set(bars.flatMap(({ from, to }) => [from, to]))].sort((a, b) => a - b);
  const attempts = bars.filter(({ look }) => look !== "wait");
  const stretches = times
    .slice(1)
    .map((end, at) => ({
      length: end - times[at],
      isBusy: attempts.some(({ from, to }) => from < end && to >= end),
    }));
  const mostRoom = 2 * sum(stretches.map(({ length, isBusy }) => (isBusy ? length : 0))) || Infinity;
  const places = [0];
  for (const { length } of stretches) places.push(places[places.length - 1] + Math.min(length, mostRoom));
  const shares = places.map((place) => place / (places[places.length - 1] || 1));
  const shareAt = new Map(times.map((time, at) => [time, shares[at]]));
  return {
    isShortened: stretches.some(({ length }) => length > mostRoom),
    /** @param {number} time At which a bar begins or ends. */
    percentAt: (time) => 100 * (shareAt.get(time) ?? 0),
    /** @param {number} share */
    secondsAt(share) {
      const at = shares.findIndex((one) => one >= share);
      if (at <= 0) return 0;
      const part = (share - shares[at - 1]) / (shares[at] - shares[at - 1]);
      return (times[at - 1] + part * stretches[at - 1].length - times[0]) / 1000;
    },
  };
}

/** @type {(flow: FlowStatus, entries: Entry[]) => Content} */
export function timeline(flow, entries) {
  const all = lanesOf(flow, entries);
  const lanes = all.slice(-mostLanes).map((lane) => ({ ...lane, bars: lane.bars.slice(-mostBars) }));
  if (lanes.length === 0) return empty(flow.ended ? "No step ran." : "No step has started yet.");
  const { isShortened, percentAt, secondsAt } = scaleOf(lanes.flatMap(({ bars }) => bars));
  /** @param {Bar} bar */
  const barOf = ({ from, to, look, title }) =>
    h("span", {
      class: look,
      title: `${title} (${duration((to - from) / 1000)})`,
      style: `left:${percentAt(from)}%;width:${percentAt(to) - percentAt(from)}%`,
    });
  /** @param {Lane} lane */
  const laneOf = ({ id, bars, failures }) =>
    h(
      "div",
      { "data-key": id },
      h("b", { title: id }, id),
      h("div", { class: "track" }, bars.map(barOf)),
      h(
        "small",
        {},
        duration(sum(bars.map(({ from, to }) => to - from)) / 1000),
        failures > 0 && h("span", { class: "bad tinted" }, ` · ${counted(failures, "failure")}`),
      ),
    );
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((share) =>
    h("span", {}, share ? duration(secondsAt(share)) : "0"),
  );
  return h(
    "div",
    { class: "timeline" },
    all.length > lanes.length && muted(`The last ${mostLanes} of ${number(all.length)} executions`),
    lanes.map(laneOf),
    h(
      "div",
      {},
      h("span"),
      h("small", { class: "axis" }, ticks),
      h("small", {}, isShortened && "waits shortened"),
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

// One flow: why it stands where it does, its timeline, and its data.

import { timeline, timelineLegend } from "../graph/timeline.js";
import { button, dangerButton } from "../lib/actions.js";
import { get } from "../lib/api.js";
import { beside, facts, failureNotice, heading, notice, section } from "../lib/blocks.js";
import { h } from "../lib/dom.js";
import { counted, distance, number, words } from "../lib/format.js";
import { table } from "../lib/lists.js";
import { address, places } from "../lib/route.js";
import { badge, toneOf } from "../lib/states.js";
import { block, excerpt, figure, fullTime, json, muted, timeTaken } from "../lib/text.js";
import { canRetry, retryFlow } from "../work/commands.js";
import { lackOfHost } from "../work/health.js";
import { history } from "../work/history.js";
import { streamSection } from "../work/streams.js";

const most = { notices: 3, executions: 100, channels: 10, messages: 5, streams: 10 };

/** @param {{name: string, instance?: string}} key */
const keyText = ({ name, instance }) => (instance === undefined ? name : `${name}[${instance}]`);

/** @param {string} wait Such as `1 on "approvals", or a timer due 2027-01-02T15:04:05Z`. */
const waitInWords = (wait) =>
  `For ${wait}`
    .replaceAll(/(?<=timer due )[\d-]{10}T[\d:]{8}Z/g, distance)
    .replaceAll(/\d+(?= on ")/g, (count) => counted(Number(count), "message"));

/** @type {(flow: FlowStatus, parts: FlowPart[]) => Content} */
function actionsOf(flow, parts) {
  const { type, id, state } = flow;
  const query = { type, id };
  if (flow.ended) return canRetry(flow) && retryFlow(flow, "primary");
  const channels = parts.filter(({ kind }) => kind === "channel");
  const types = channels.map((part) => `${part.name} takes ${part.type.replace("message:", "")}`).join(", ");
  return [
    button({
      label: "Publish",
      route: "flow/publish",
      once: (request_id) => ({ request_id }),
      query,
      question: `Publish to ${id}`,
      done: `Published to ${id}.`,
      fields: [
        { name: "channel", label: "Channel", choices: channels.map(({ name }) => name), required: true },
        { name: "body", label: "Message", kind: "area", hint: types ? `As JSON: ${types}.` : "As JSON." },
        { name: "instance", label: "Instance", hint: "Only for a map of channels." },
      ],
    }),
    state === "paused"
      ? button({ label: "Resume", look: "primary", route: "flow/resume", query, done: `Resuming ${id}.` })
      : button({ label: "Pause", route: "flow/pause", query, done: `Pausing ${id}.` }),
    dangerButton("Cancel", id, {
      route: "flow/cancel",
      query,
      done: `Cancelling ${id}.`,
      effect: "Its steps and sub-flows are stopped, and its abort step runs. This cannot be undone.",
    }),
    dangerButton("Terminate", id, {
      route: "flow/terminate",
      query,
      done: `Terminating ${id}.`,
      effect: "It ends at once, without its abort step, so nothing is compensated. This cannot be undone.",
    }),
  ];
}

/** @param {FlowStatus} flow */
function reasonNotice({ state, ended, reason, executions }) {
  const failure = executions.find(({ last_failure }) => last_failure?.message === reason)?.last_failure;
  if (failure && state === "failed") return failureNotice(failure);
  return reason && notice(toneOf(state), `Why it ${ended ? "" : "is "}${words(state)}`, block(reason));
}

/** @type {(flow: Flow, execution: Execution) => string} */
function stageOf({ ended, state }, { stage, not_before, last_failure }) {
  if (ended) return last_failure ? "failed" : "cut off";
  if (stage === "waiting") return stage;
  if (state !== "running" || !not_before) return state;
  return last_failure ? "retrying" : "delayed";
}

/** @param {FlowStatus} flow */
function executionTable(flow) {
  const { type, id, ended, executions } = flow;
  /** @param {Execution} one */
  const noteOn = ({ waiting_for, not_before, last_failure }) => [
    excerpt(waiting_for && waitInWords(waiting_for)),
    !ended && not_before && excerpt(`The next attempt is due ${distance(not_before)}`),
    excerpt(last_failure?.message, "bad tinted"),
  ];
  /** @param {Execution} one */
  const fire = (one) =>
    !ended &&
    one.waiting_for.includes("timer") &&
    button({
      label: "Fire timer",
      route: "flow/fire-timer",
      query: { type, id, execution: one.id },
      done: `Fired the timers of ${one.id}.`,
      question: `Fire the timers of ${one.id}?`,
      effect: "The step goes on now, as if their time had come.",
    });
  return section(
    ended ? "Unfinished executions" : "Open executions",
    table(executions.slice(0, most.executions), (one) => one.id, "", [
      ["Execution", (one) => excerpt(one.id), "name"],
      ["State", (one) => badge(stageOf(flow, one))],
      ["Attempt", (one) => one.attempt || "", "number"],
      ["Note", noteOn, "wide"],
      executions.some(({ input }) => input != null) && [
        "Input",
        ({ input }) => input != null && json(input),
        "value",
      ],
      ["", fire, "actions"],
    ]),
    executions.length > most.executions &&
      muted(`The first ${most.executions} of ${number(executions.length)}`),
  );
}

/** @param {FlowStatus} flow */
async function channelTable({ type, id, channels }) {
  const heads = await Promise.all(
    channels
      .slice(0, most.channels)
      .map(({ name, instance }) =>
        get("flow/pending", { type, id, channel: name, instance, limit: most.messages }),
      ),
  );
  const rows = channels.map((channel, at) => ({ ...channel, messages: heads[at]?.messages ?? [] }));
  return table(rows, keyText, "No message is pending.", [
    ["Channel", (channel) => excerpt(keyText(channel)), "name"],
    ["Pending", ({ size }) => figure(size), "number"],
    ["First messages", ({ messages }) => messages.map(({ value }) => h("div", {}, json(value))), "wide"],
  ]);
}

/** Takes the place of a part that cannot be read, so that the rest is still shown. @type {(part: string) => (error: Error) => Content} */
const unreadable = (part) => (error) => notice("bad", `${part} cannot be read`, block(error.message));

/** @type {Page} */
export async function flow({ type, id }, memory) {
  const status = await get("flow", { type, id });
  const [{ entries }, { parts }, { nodes }] = await Promise.all([
    get("flow/history", { type, id }),
    // A sub-flow's type is not known until a process has hosted it.
    get("flow-type", { type }).catch((error) =>
      error.kind === "not_found" ? { parts: [] } : Promise.reject(error),
    ),
    get("nodes"),
  ]);
  const streams = parts.filter(({ kind }) => kind === "stream").slice(0, most.streams);
  const [channels, followed] = await Promise.all([
    channelTable(status).catch(unreadable("Its messages")),
    Promise.all(
      streams.map(({ name }) => streamSection(status, name, memory).catch(unreadable(`The stream ${name}`))),
    ),
  ]);
  const body = [
    heading({
      title: id,
      trail: [
        ["Flows", address("flows")],
        [type, places.flow(type)],
      ],
      state: status.state,
      actions: actionsOf(status, parts),
    }),
    reasonNotice(status),
    !status.ended &&
      status.executions
        .filter(({ last_failure }) => last_failure)
        .slice(0, most.notices)
        .map(({ id, last_failure }) =>
          notice("warn", `The last attempt of ${id} failed`, block(last_failure?.message ?? "")),
        ),
    !status.ended && lackOfHost(nodes, "flow", type),
    facts({
      Started: fullTime(status.started),
      [status.ended ? "Took" : "Open for"]: timeTaken(status.started, status.ended),
      Run: h("code", {}, status.run_id),
      Output: status.outputs
        .filter((output) => output !== null)
        .slice(-10)
        .map((output) => h("div", {}, json(output))),
    }),
    section("Timeline", timeline(status, entries), timelineLegend()),
    status.executions.length > 0 && executionTable(status),
    followed,
    beside(
      "data",
      section(
        "Attributes",
        table(status.attributes, keyText, "None is set.", [
          ["Name", (attribute) => excerpt(keyText(attribute)), "name"],
          ["Value", ({ value }) => json(value), "wide"],
        ]),
      ),
      section("Channels", channels),
    ),
    history(entries, "Execution"),
  ];
  return { title: id, body };
}

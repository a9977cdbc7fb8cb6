// Queues, their messages by state, and one message.

import { button } from "../lib/actions.js";
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, duration, number, words } from "../lib/format.js";
import { nameLink, pager, table, tabs } from "../lib/lists.js";
import {
  badge,
  block,
  empty,
  excerpt,
  facts,
  figure,
  fullTime,
  heading,
  link,
  muted,
  notice,
  pairs,
  payloadText,
  section,
  time,
} from "../lib/parts.js";
import { rateLine, ratesOf } from "../lib/rates.js";
import { address, amendAddress, places } from "../lib/route.js";
import { lacksConsumer, lagAge } from "./attention.js";
import { redriveAll, resumeQueue } from "./commands.js";

const states = /** @type {const} */ (["ready", "delayed", "in_flight", "dead"]);
/** What a message's time is, in each state. @type {Texts} */
const timeLabels = { ready: "Ready since", delayed: "Due", in_flight: "Lease ends", dead: "Died" };

/** @param {Queue} queue */
const stateOf = (queue) =>
  queue.paused
    ? "paused"
    : queue.suspended_until
      ? "suspended"
      : queue.oldest_ready_age >= lagAge
        ? "lagging"
        : "running";
/** @type {(queue: Queue, total: "acknowledged" | "failures") => HTMLElement} */
const rateOf = (queue, total) =>
  rateLine(ratesOf([total, queue.queue], queue[total]), total === "failures" ? "bad" : "good");

/** @param {Queue[]} all */
export const queueTable = (all) =>
  table(all, ({ queue }) => queue, "No queue has been used.", [
    ["Queue", ({ queue }) => nameLink(places.queue(queue), queue), "name"],
    ["State", (queue) => badge(stateOf(queue))],
    ["Ready", ({ ready }) => figure(ready), "number"],
    ["Oldest", ({ ready, oldest_ready_age }) => ready > 0 && duration(oldest_ready_age), "number"],
    ["Delayed", ({ delayed }) => figure(delayed), "number"],
    ["In flight", ({ in_flight }) => figure(in_flight), "number"],
    ["Dead", ({ dead }) => figure(dead, "bad"), "number"],
    ["Acknowledged", (queue) => rateOf(queue, "acknowledged"), "number"],
    ["Failures", (queue) => rateOf(queue, "failures"), "number"],
  ]);

/** @type {Page} */
export async function queues() {
  const all = await get("queues");
  return {
    title: "Queues",
    body: [heading({ title: "Queues" }), section("All queues", queueTable(all.queues))],
  };
}

/** @type {(queue: string, message: Message, leadsTo?: () => string) => Content} */
const messageActions = (queue, { id, state }, leadsTo) => [
  state === "dead" &&
    button({
      label: "Redrive",
      route: "queue/redrive",
      query: { queue, id },
      leadsTo,
      done: ({ messages }) => (messages ? "Redrove the message." : "The message was no longer dead."),
    }),
  button({
    label: "Delete",
    look: "danger",
    route: "queue/remove",
    query: { queue, id },
    leadsTo,
    done: ({ messages }) => (messages ? "Deleted the message." : "The message had gone already."),
    question: "Delete this message?",
    effect: `Message ${id} of ${queue} is deleted for good, and a handler that has it is told to stop.`,
  }),
];

/** @param {Queue} figures */
function queueActions(figures) {
  const query = { queue: figures.queue };
  return [
    button({
      label: "Enqueue",
      route: "queue/enqueue",
      once: (deduplicate) => ({ deduplicate, window: 3600 }),
      query,
      question: `Enqueue to ${figures.queue}`,
      done: "Enqueued the message.",
      fields: [
        { name: "body", label: "Payload", kind: "area", hint: "It is stored as it is typed." },
        { name: "delay", label: "Delay in seconds", kind: "number" },
        {
          name: "priority",
          label: "Priority",
          kind: "number",
          hint: "From 0, which is served first, to 9. The default is 5.",
        },
      ],
    }),
    figures.paused || figures.suspended_until
      ? resumeQueue(figures)
      : button({ label: "Pause", route: "queue/pause", query, done: `Paused ${figures.queue}.` }),
  ];
}

/** @param {Queue} queue */
const limitsOf = ({
  settings: {
    max_depth,
    max_in_flight,
    max_in_flight_per_key,
    rate,
    rate_period = 1,
    key_failures,
    keep_dead,
  },
}) =>
  [
    max_depth && `${number(max_depth)} deep`,
    max_in_flight && `${number(max_in_flight)} in flight`,
    max_in_flight_per_key && `${number(max_in_flight_per_key)} for each key`,
    rate && `${number(rate)} in ${duration(rate_period)}`,
    key_failures && `a key is held back after ${counted(key_failures, "failure")}`,
    keep_dead && `dead messages are kept for ${duration(keep_dead)}`,
  ]
    .filter(Boolean)
    .join(", ");

/** @type {Page} */
export async function queue({ queue, state: chosen, page }) {
  const asked = location.hash;
  const [figures, { nodes }] = await Promise.all([get("queue", { queue }), get("nodes")]);
  const state = states.find((one) => one === chosen) ?? (figures.dead > 0 ? "dead" : "ready");
  if (state !== chosen && location.hash === asked) amendAddress({ state });
  const { messages, next } = await get("queue/messages", { queue, state, page });
  const purge = button({
    label: "Purge",
    look: "danger",
    route: "queue/purge",
    query: { queue, state },
    done: (answer) => `Deleted ${counted(answer.messages, "message")}.`,
    question: `Delete ${counted(figures[state], `${words(state)} message`)}?`,
    effect: `All that are ${words(state)} in ${queue} are deleted for good.`,
  });
  const body = [
    heading({
      title: queue,
      trail: [["Queues", address("queues")]],
      state: stateOf(figures),
      actions: queueActions(figures),
    }),
    lacksConsumer(figures, nodes) && notice("bad", "No node consumes this queue."),
    facts({
      Acknowledged: [number(figures.acknowledged), rateOf(figures, "acknowledged")],
      Failures: [number(figures.failures), rateOf(figures, "failures")],
      "Expired leases": figure(figures.expiries),
      Duplicates: figure(figures.duplicates),
      "Held back": figures.held_back > 0 && number(figures.held_back),
      "Oldest ready": figures.ready > 0 && duration(figures.oldest_ready_age),
      "Suspended until": fullTime(figures.suspended_until),
      Limits: limitsOf(figures),
    }),
    section(
      "Messages",
      [
        tabs(
          "state",
          state,
          states.map((value) => ({ value, count: number(figures[value]) })),
        ),
        table(messages, ({ id }) => id, `No message is ${words(state)}.`, [
          [
            "Id",
            ({ id, held_back }) => [
              link(places.message(queue, id), h("code", {}, id)),
              " ",
              held_back && badge("held back"),
            ],
          ],
          [
            "Payload",
            (one) => (one.abridged ? muted("too large to list") : excerpt(payloadText(one), "code")),
            "half",
          ],
          ["Last error", (one) => excerpt(one.last_error), "half"],
          ["Deliveries", (one) => figure(one.deliveries), "number"],
          [timeLabels[state], (one) => time(one.time)],
          ["", (one) => messageActions(queue, one), "actions"],
        ]),
        pager(next),
      ],
      figures[state] > 0 && [state === "dead" && redriveAll(figures), purge],
    ),
  ];
  return { title: queue, body };
}

/** @type {Page} */
export async function message({ queue, id }) {
  const one = await get("queue/message", { queue, id });
  const payload = payloadText(one);
  const back = address("queue", { queue, state: one.state });
  const body = [
    heading({
      title: id,
      trail: [
        ["Queues", address("queues")],
        [queue, back],
      ],
      state: one.state,
      actions: messageActions(queue, one, () => back),
    }),
    one.last_error && notice("bad", "Its last error", block(one.last_error)),
    facts({
      Enqueued: fullTime(one.enqueued),
      [timeLabels[one.state]]: fullTime(one.time),
      Deliveries: one.deliveries,
      Priority: one.priority,
      Group: one.group,
      Key: one.key,
      "Held back": one.held_back && "by its group or its key",
      Attributes: pairs(one.attributes),
    }),
    section("Payload", payload ? block(payload) : empty("It has none.")),
  ];
  return { title: id, body };
}

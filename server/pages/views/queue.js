// One queue: its figures, and its messages by state.

import { button } from "../lib/actions.js";
import { get } from "../lib/api.js";
import { facts, heading, notice, section } from "../lib/blocks.js";
import { h } from "../lib/dom.js";
import { counted, duration, number, words } from "../lib/format.js";
import { pager, table, tabs } from "../lib/lists.js";
import { address, amendAddress, places } from "../lib/route.js";
import { badge } from "../lib/states.js";
import { excerpt, figure, fullTime, link, muted, payloadText, time } from "../lib/text.js";
import { redriveAll, resumeQueue } from "../work/commands.js";
import { lacksConsumer } from "../work/health.js";
import { messageActions, timeLabels } from "./message.js";
import { queueRate, queueState } from "./queues.js";

const states = /** @type {const} */ (["ready", "delayed", "in_flight", "dead"]);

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
      state: queueState(figures),
      actions: queueActions(figures),
    }),
    lacksConsumer(figures, nodes) && notice("bad", "No node consumes this queue."),
    facts({
      Acknowledged: [number(figures.acknowledged), queueRate(figures, "acknowledged")],
      Failures: [number(figures.failures), queueRate(figures, "failures")],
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

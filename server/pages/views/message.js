// One message of a queue.

import { button, dangerButton } from "../lib/actions.js";
import { get } from "../lib/api.js";
import { empty, facts, heading, notice, section } from "../lib/blocks.js";
import { address } from "../lib/route.js";
import { block, fullTime, pairs, payloadText } from "../lib/text.js";

/** What a message's time is, in each state. @type {Texts} */
export const timeLabels = { ready: "Ready since", delayed: "Due", in_flight: "Lease ends", dead: "Died" };

/** @type {(queue: string, message: Message, leadsTo?: () => string) => Content} */
export const messageActions = (queue, { id, state }, leadsTo) => [
  state === "dead" &&
    button({
      label: "Redrive",
      route: "queue/redrive",
      query: { queue, id },
      leadsTo,
      done: ({ messages }) => (messages ? "Redrove the message." : "The message was no longer dead."),
    }),
  dangerButton("Delete", "this message", {
    route: "queue/remove",
    query: { queue, id },
    leadsTo,
    done: ({ messages }) => (messages ? "Deleted the message." : "The message had gone already."),
    effect: `Message ${id} of ${queue} is deleted for good, and a handler that has it is told to stop.`,
  }),
];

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

// The nodes that are alive, and the schedules.

import { button } from "../lib/actions.js";
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, duration } from "../lib/format.js";
import { nameLink, table } from "../lib/lists.js";
import { badge, empty, excerpt, heading, muted, row, section, time } from "../lib/parts.js";
import { places } from "../lib/route.js";
import { isOverdue } from "./attention.js";

/** What a node holds, of each kind. @type {Texts} */
const units = { flow: "shard", queue: "message", processor: "segment", pipeline: "run", job: "run" };

/** @param {ClusterNode} node */
function nodeSection({ id, name, state, started, labels, regions, hosts }) {
  const shown = section(
    name,
    table(hosts, (hosted) => `${hosted.kind} ${hosted.name}`, "It hosts nothing.", [
      ["Kind", ({ kind }) => kind],
      ["Name", (hosted) => nameLink(places[hosted.kind](hosted.name), hosted.name), "name"],
      [
        "Holds",
        ({ kind, held }) => h("span", { class: held === 0 && "muted" }, counted(held, units[kind])),
        "wide",
      ],
    ]),
    [
      ...labels.map((label) => h("code", { class: "chip" }, label)),
      muted(`${counted(regions, "region")}, started `, time(started)),
      badge(state),
    ],
  );
  // One process may hold several nodes, which then share a name.
  shown.dataset.key = id;
  return shown;
}

/** @type {Page} */
export async function nodes() {
  const all = await get("nodes");
  const none =
    all.nodes.length === 0 &&
    section("No nodes", empty("No process that hosts work is alive, so submitted work waits."));
  return {
    title: "Nodes",
    body: [
      heading({ title: "Nodes", note: "The processes that host work, and what each holds." }),
      none,
      all.nodes.map(nodeSection),
    ],
  };
}

/** @param {Schedule} schedule */
const forget = ({ name }) =>
  button({
    label: "Forget",
    look: "danger",
    route: "schedule/forget",
    query: { name },
    done: `Forgot ${name}.`,
    question: `Forget ${name}?`,
    effect: "Its record is erased, with the times that it has missed. Do this if the code no longer has it.",
  });

/** @type {Page} */
export async function schedules() {
  const all = await get("schedules");
  const list = table(all.schedules, ({ name }) => name, "No process has set a schedule.", [
    ["Schedule", ({ name }) => excerpt(name), "name"],
    [
      "Rule",
      ({ rule }) =>
        h(
          "code",
          {},
          rule.replace(/(?<=^every )(\d+) ms$/, (_, length) => duration(length / 1000)),
        ),
    ],
    ["Starts", ({ kind, target }) => nameLink(places[kind](target), target), "name"],
    ["Next", (schedule) => row(time(schedule.next_due), isOverdue(schedule) && badge("overdue"))],
    ["Last", ({ last_due }) => time(last_due) || muted("never")],
    [
      "Last run",
      ({ kind, target, last_id }) => last_id && nameLink(places[kind](target, last_id), last_id),
      "wide",
    ],
    ["", (schedule) => isOverdue(schedule) && forget(schedule), "actions"],
  ]);
  return { title: "Schedules", body: [heading({ title: "Schedules" }), section("All schedules", list)] };
}

// The first page: what needs attention, and then the totals.

import { get } from "../lib/api.js";
import { empty, heading, notice, section } from "../lib/blocks.js";
import { h } from "../lib/dom.js";
import { counted, number, sum } from "../lib/format.js";
import { countOf, table } from "../lib/lists.js";
import { address } from "../lib/route.js";
import { badge } from "../lib/states.js";
import { excerpt, link, muted, nameLink, time } from "../lib/text.js";
import { findings, mostAlike } from "../work/attention.js";
import { canRetry } from "../work/commands.js";
import { flowTypeTable } from "./flows.js";
import { processorTable } from "./processors.js";
import { queueTable } from "./queues.js";

const mostDetails = 20;

/** @type {(page: string, label: string, figure: string, unit: string, more: string) => HTMLElement} */
const tile = (page, label, figure, unit, more) =>
  h(
    "a",
    { class: "tile", href: address(page) },
    muted(label),
    h("span", {}, h("b", {}, figure), ` ${unit}`),
    muted(more),
  );

/** @param {Overview} overview */
function tiles({ runs, flow_types: types, queues, processors, nodes, schedules }) {
  /** @param {"ready" | "dead"} state */
  const messages = (state) => number(sum(queues.map((queue) => queue[state])));
  /** @param {Counts[]} tallies */
  const ends = (tallies) =>
    `${countOf(tallies, "completed")} completed, ${countOf(tallies, "failed")} failed`;
  return h(
    "div",
    { class: "tiles", "data-key": "tiles" },
    tile("runs", "Pipelines and jobs", countOf([runs], "running"), "running", ends([runs])),
    tile("flows", "Flows", countOf(types, "running"), "running", ends(types)),
    tile("queues", "Queues", messages("ready"), "ready", `${messages("dead")} dead`),
    tile(
      "processors",
      "Processors",
      number(Math.max(0, ...processors.map(({ lag }) => lag))),
      "behind",
      "in the slowest segment",
    ),
    tile(
      "nodes",
      "Nodes",
      number(nodes.filter(({ state }) => state === "up").length),
      "up",
      counted(schedules.length, "schedule"),
    ),
  );
}

/** @param {import("../work/attention.js").Finding[]} found */
const attention = (found) =>
  section(
    "Needs attention",
    table(
      found,
      ({ state, href, remedy }) =>
        `${state} ${href} ${remedy instanceof HTMLElement ? remedy.dataset.key : ""}`,
      "",
      [
        ["State", ({ state }) => badge(state)],
        ["What", ({ href, name, kind }) => [nameLink(href, name), excerpt(kind, "muted small")], "name"],
        [
          "Why",
          ({ why, others }) => [
            excerpt(why),
            others && h("span", { class: "small" }, link(others[1], others[0])),
          ],
          "wide",
        ],
        ["When", ({ when }) => time(when)],
        ["", ({ remedy }) => remedy, "actions"],
      ],
    ),
  );

/**
 * What the overview's own answer lacks. Each is read once, and again only when its subject changes.
 * @type {(overview: Overview, memory: Map<string, any>) => Promise<import("../work/attention.js").Details>}
 */
async function detailsOf({ queues, flow_types }, memory) {
  /** @type {<T>(key: string, version: unknown, read: () => Promise<T>) => Promise<[string, T]>} */
  const remembered = async (key, version, read) => {
    // One that cannot be read is left out, as it must not hide the rest.
    if (memory.get(key)?.version !== version)
      await read().then(
        (value) => memory.set(key, { version, value }),
        () => {},
      );
    return [key, memory.get(key)?.value];
  };
  const causes = queues
    .filter(({ dead }) => dead > 0)
    .slice(0, mostDetails)
    .map(({ queue, dead }) =>
      remembered(
        queue,
        dead,
        async () => (await get("queue/messages", { queue, state: "dead", limit: 1 })).messages[0]?.last_error,
      ),
    );
  const failed = flow_types.flatMap(({ attention }) =>
    attention.filter(({ state }) => state === "failed").slice(0, mostAlike),
  );
  const retries = failed
    .slice(0, mostDetails)
    .map(({ type, id, run_id, ended }) =>
      remembered(run_id, ended, async () => canRetry(await get("flow", { type, id }))),
    );
  return { deathCauses: new Map(await Promise.all(causes)), retryable: new Map(await Promise.all(retries)) };
}

/** @type {Page} */
export async function overview(_, memory) {
  const all = await get("overview");
  const { flow_types, queues, processors, nodes, runs, abridged } = all;
  const found = findings(all, await detailsOf(all, memory));
  const isUnused =
    [flow_types, queues, processors, nodes].every(({ length }) => length === 0) &&
    sum(Object.values(runs.counts)) === 0;
  const body = isUnused
    ? section(
        "Nothing here yet",
        empty(
          "This store holds no work. Try ",
          h("code", {}, "echo hello | weir queue put greetings"),
          " on it.",
        ),
      )
    : [
        abridged &&
          notice(
            "warn",
            "There is too much work to check it all, so some is left out. Search and the lists find it.",
          ),
        found.length > 0
          ? attention(found)
          : notice(
              abridged ? "idle" : "good",
              "Nothing was found failed, blocked or lagging.",
              muted("A step or task that still has attempts left counts as running."),
            ),
        tiles(all),
        flow_types.length > 0 && section("Flows", flowTypeTable(flow_types)),
        queues.length > 0 && section("Queues", queueTable(queues)),
        processors.length > 0 && section("Processors", processorTable(processors)),
      ];
  return { title: "Overview", body: [heading({ title: "Overview" }), body] };
}

// The nodes that are alive.

import { get } from "../lib/api.js";
import { empty, heading, section } from "../lib/blocks.js";
import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { table } from "../lib/lists.js";
import { places } from "../lib/route.js";
import { badge } from "../lib/states.js";
import { muted, nameLink, time } from "../lib/text.js";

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

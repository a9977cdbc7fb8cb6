// The lists of pipelines' runs and of jobs' instances.

import { button } from "../lib/actions.js";
import { get } from "../lib/api.js";
import { heading, section } from "../lib/blocks.js";
import { number } from "../lib/format.js";
import { pager, table, tabs } from "../lib/lists.js";
import { address, placeOfRun } from "../lib/route.js";
import { badge } from "../lib/states.js";
import { excerpt, nameLink, time, timeTaken } from "../lib/text.js";
import { paramsField } from "../work/commands.js";
import { causeOf } from "../work/runs.js";

const states = [undefined, "ready", "running", "completed", "failed", "cancelled"].map((value) => ({
  value,
}));

/** @type {(title: string, listed: Answers["runs"], state: string | undefined) => HTMLElement} */
const runList = (title, { runs, next }, state) =>
  section(title, [
    tabs("state", state, states),
    table(runs, ({ id }) => id, state ? `None is ${state}.` : "None has been started.", [
      ["Id", (run) => nameLink(placeOfRun(run), run.id), "name"],
      [
        "Of",
        (run) => excerpt(title === "Runs" && run.is_job ? `${run.pipeline} (job)` : run.pipeline),
        "name",
      ],
      ["State", (run) => badge(run.state)],
      ["Created", (run) => time(run.created)],
      ["Took", (run) => run.ended && timeTaken(run.created, run.ended), "number"],
      ["Failure", (run) => excerpt(causeOf(run)), "wide"],
    ]),
    pager(next),
  ]);

/** @type {(kind: string, nodes: ClusterNode[]) => Content} */
function start(kind, nodes) {
  const choices = [
    ...new Set(
      nodes.flatMap(({ hosts }) => hosts.filter((hosted) => hosted.kind === kind).map(({ name }) => name)),
    ),
  ];
  return button({
    label: "Start",
    route: "run/start",
    query: {},
    question: `Start a ${kind}`,
    fields: [
      { name: "name", label: "Name", choices, required: true },
      { name: "id", label: "Id", required: true },
      paramsField(),
    ],
    done: ({ id, started }) => (started ? `Submitted ${id}.` : `Nothing was started: ${id} exists already.`),
    leadsTo: ({ id }) => address("run", { id }),
  });
}

/** @type {Page} */
export async function runs({ state, page }) {
  const [listed, { nodes }] = await Promise.all([get("runs", { state, page }), get("nodes")]);
  const note = "The runs of pipelines and of jobs, newest first.";
  return {
    title: "Pipelines",
    body: [
      heading({ title: "Pipelines", note, actions: start("pipeline", nodes) }),
      runList("Runs", listed, state),
    ],
  };
}

/** @type {Page} */
export async function jobs({ name, state, page }) {
  const [listed, names, { nodes }] = await Promise.all([
    get("jobs", { name, state, page }),
    get("job-names"),
    get("nodes"),
  ]);
  const choices = names.jobs.map((job) => ({
    value: job.name,
    label: job.name,
    count: number(job.instances),
  }));
  const body = [
    heading({ title: "Jobs", actions: start("job", nodes) }),
    choices.length > 0 && tabs("name", name, [{ label: "All jobs" }, ...choices]),
    runList("Instances", listed, state),
  ];
  return { title: "Jobs", body };
}

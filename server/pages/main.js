// Puts the dashboard together: its sections, their pages, and the bar above them.

import { server } from "./lib/api.js";
import { byId, h, patch } from "./lib/dom.js";
import { listenForKeys } from "./lib/keys.js";
import { LiveView } from "./lib/live.js";
import { badge } from "./lib/parts.js";
import { address, currentRoute } from "./lib/route.js";
import { nodes, schedules } from "./views/cluster.js";
import { flow } from "./views/flow.js";
import { flows } from "./views/flows.js";
import { job } from "./views/job.js";
import { log, logs } from "./views/logs.js";
import { overview } from "./views/overview.js";
import { run } from "./views/pipeline.js";
import { processor, processors } from "./views/processors.js";
import { message, queue, queues } from "./views/queues.js";
import { jobs, runs } from "./views/runs.js";
import { search } from "./views/search.js";

/** Each with the key that leads to it, and its pages by name. @type {[string, string, Record<string, Page>][]} */
const sections = [
  ["Overview", "o", { "": overview, search }],
  ["Pipelines", "p", { runs, run }],
  ["Flows", "f", { flows, flow }],
  ["Jobs", "j", { jobs, job }],
  ["Queues", "q", { queues, queue, message }],
  ["Processors", "r", { processors, processor }],
  ["Logs", "l", { logs, log }],
  ["Nodes", "n", { nodes }],
  ["Schedules", "s", { schedules }],
];
const allPages = new Map(sections.flatMap(([, , pages]) => Object.entries(pages)));
/** @param {object} pages */
const entranceOf = (pages) => address(Object.keys(pages)[0]);

function showFrame() {
  const { page } = currentRoute();
  patch(
    byId("sections"),
    h(
      "div",
      {},
      sections.map(([title, , pages]) =>
        h("a", { href: entranceOf(pages), "aria-current": Object.hasOwn(pages, page) && "page" }, title),
      ),
    ),
  );
  patch(
    byId("about"),
    h(
      "div",
      {},
      server.version && [
        server.read_only && badge("read-only"),
        h("span", { title: server.store }, server.store),
        h("span", {}, `Weir ${server.version}`),
      ],
    ),
  );
}

const themeKey = "weir-theme";
const { style } = document.documentElement;
style.colorScheme = localStorage.getItem(themeKey) ?? "";
byId("theme").onclick = () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const chosen = (style.colorScheme || system) === "dark" ? "light" : "dark";
  // Choosing the system's own goes back to following it.
  style.colorScheme = chosen === system ? "" : chosen;
  localStorage.setItem(themeKey, style.colorScheme);
};

byId("skip").onclick = () => byId("view").focus();
byId("search").onsubmit = (event) => {
  event.preventDefault();
  const field = /** @type {HTMLInputElement} */ (byId("query"));
  location.hash = address("search", { q: field.value.trim() || field.value });
  field.blur();
};
listenForKeys(
  sections.map(([title, key, pages]) => [`g ${key}`, title, () => (location.hash = entranceOf(pages))]),
);

showFrame();
new LiveView((name) => allPages.get(name), showFrame);

// Puts the dashboard together: its sections, their pages, and the bar above them.

import { server } from "./lib/api.js";
import { byId, h, render } from "./lib/dom.js";
import { listenForKeys } from "./lib/keys.js";
import { LiveView } from "./lib/live.js";
import { address, currentRoute } from "./lib/route.js";
import { badge } from "./lib/states.js";
import { flow } from "./views/flow.js";
import { flows } from "./views/flows.js";
import { job } from "./views/job.js";
import { log } from "./views/log.js";
import { logs } from "./views/logs.js";
import { message } from "./views/message.js";
import { nodes } from "./views/nodes.js";
import { overview } from "./views/overview.js";
import { processor } from "./views/processor.js";
import { processors } from "./views/processors.js";
import { queue } from "./views/queue.js";
import { queues } from "./views/queues.js";
import { run } from "./views/run.js";
import { jobs, runs } from "./views/runs.js";
import { schedules } from "./views/schedules.js";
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
  render(
    "sections",
    sections.map(([title, , pages]) =>
      h("a", { href: entranceOf(pages), "aria-current": Object.hasOwn(pages, page) && "page" }, title),
    ),
  );
  render(
    "about",
    server.version && [
      server.read_only && badge("read-only"),
      h("span", { title: server.store }, server.store),
      h("span", {}, `Weir ${server.version}`),
    ],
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

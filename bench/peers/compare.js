// compare.js WEIR_BENCH [WORKLOAD]...
// Runs Weir and its peers in turns, each on a new store, and prints medians, spread and ratios.

import { execFileSync } from "node:child_process";
import { join } from "node:path";

import { inScratch, withServer } from "./harness.js";

const rounds = 3;
/** @type {Record<string, string[]>} */
const peersOf = {
  flow3: ["restate", "dbos"],
  "flow3-latency": ["restate", "dbos"],
  queue: ["bullmq"],
  "queue-enqueue": ["bullmq"],
};
const [weirBench, ...chosen] = process.argv.slice(2);

/** @param {string[]} command @returns {import("./harness.js").Figure} */
function figureOf([program, ...words]) {
  const lines = execFileSync(program, words, { encoding: "utf8", timeout: 600_000 }).trim().split("\n");
  return JSON.parse(lines[lines.length - 1]);
}

/** @param {(socket: string) => string[]} command Is given a Redis that syncs every write. */
function onRedis(command) {
  return inScratch((folder) => {
    const socket = join(folder, "redis.sock");
    const settings = { port: "0", unixsocket: socket, dir: folder, appendonly: "yes", appendfsync: "always", save: "" };
    const server = {
      command: ["redis-server", ...Object.entries(settings).flatMap(([name, value]) => [`--${name}`, value])],
      probe: async () => execFileSync("redis-cli", ["-s", socket, "ping"], { stdio: "ignore" }),
    };
    return withServer(server, async () => figureOf(command(socket)));
  });
}

/** @param {string} contender @param {string} workload */
async function measure(contender, workload) {
  if (contender === "weir, Redis") return onRedis((socket) => [weirBench, workload, "--store", `unix://${socket}`]);
  if (contender === "weir, SQLite") return figureOf([weirBench, workload]);
  const command = [process.execPath, join(import.meta.dirname, `${contender}.js`), workload];
  return contender === "bullmq" ? onRedis((socket) => [...command, socket]) : figureOf(command);
}

/** @param {number} value */
const show = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 }).padStart(9);

for (const workload of chosen.length > 0 ? chosen.filter((name) => name in peersOf) : Object.keys(peersOf)) {
  const contenders = ["weir, Redis", "weir, SQLite", ...peersOf[workload]];
  /** @type {import("./harness.js").Figure[][]} */
  const figures = contenders.map(() => []);
  for (let round = 0; round < rounds; ++round) {
    for (const [at, contender] of contenders.entries()) figures[at].push(await measure(contender, workload));
  }
  console.log(`\n== ${workload} beside its peers: median, least and most of ${rounds} rounds`);
  for (const own of figures) own.sort((a, b) => a.value - b.value);
  const middle = rounds >> 1;
  for (const [at, own] of figures.entries()) {
    const { value, unit, p99 } = own[middle];
    const spread = [value, own[0].value, own[rounds - 1].value].map(show).join("");
    const ratio = at === 0 ? "" : `   weir on Redis / this = ${(figures[0][middle].value / value).toFixed(2)}`;
    console.log(`${contenders[at].padEnd(14)}${spread} ${unit}${ratio}${p99 ? `, p99${show(p99)}` : ""}`);
  }
}

// compare.js BUILD_FOLDER [WORKLOAD]...
// Runs Weir, its peers and the bare limits in turns, each on a new store. It prints the headline table as Markdown,
// and leaves the figures and their chart in the build folder.

import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { chart } from "./chart.js";
import { median, scratchFolder, show, startServer } from "./harness.js";
import { programs, rows } from "./rows.js";

/** @typedef {import("./harness.js").Figure} Figure */

const rounds = Number(process.env.WEIR_BENCH_ROUNDS ?? 3);
const [build, ...chosen] = process.argv.slice(2);

/** @param {string[]} command @returns {Figure[]} */
function figuresOf([program, ...words]) {
  const lines = execFileSync(program, words, { encoding: "utf8", timeout: 600_000 }).trim().split("\n");
  return JSON.parse(lines[lines.length - 1]);
}

/** @param {(socket: string) => string[]} command Is given a Redis that syncs every write. */
async function onRedis(command) {
  await using folder = await scratchFolder();
  const socket = join(folder.path, "redis.sock");
  const settings = {
    port: "0",
    unixsocket: socket,
    dir: folder.path,
    appendonly: "yes",
    appendfsync: "always",
    save: "",
  };
  await using redis = await startServer({
    command: ["redis-server", ...Object.entries(settings).flatMap(([name, value]) => [`--${name}`, value])],
    probe: async () => execFileSync("redis-cli", ["-s", socket, "ping"], { stdio: "ignore" }),
  });
  return figuresOf(command(socket));
}

/** @param {import("./rows.js").Program} program */
async function measure({ weir, peer: [script, ...words] = [], redis }) {
  const command = weir
    ? [join(build, "weir-bench"), ...weir]
    : [process.execPath, join(import.meta.dirname, script), ...words];
  if (!redis) return figuresOf(command);
  return onRedis((socket) => (weir ? [...command, "--store", `unix://${socket}`] : [...command, socket]));
}

const wanted = rows.filter(({ title }) => chosen.length === 0 || chosen.includes(title.split("`")[1]));
if (wanted.length === 0) throw new Error(`the headline table has no row for ${chosen.join(", ")}`);

/** @type {Map<string, Figure[][]>} For each program, the figures of each round. */
const runs = new Map();
for (const { redis, sqlite = redis, beside } of wanted) {
  for (const [program] of [redis, sqlite, ...Object.values(beside)]) runs.set(program, []);
}
for (let round = 1; round <= rounds; ++round) {
  for (const [name, results] of runs) {
    if (round > 1 && programs[name].once) continue;
    results.push(await measure(programs[name]));
    console.error(
      `round ${round}, ${name}: ${results[round - 1].map(({ value }) => show(value)).join("; ")}`,
    );
  }
}

/** @param {import("./rows.js").Source} source @returns {number[]} None for a peer that was not built in. */
function samplesOf([program, figure]) {
  return (runs.get(program) ?? [])
    .flatMap((figures) => (figure ? figures.filter(({ name }) => name === figure) : figures.slice(0, 1)))
    .flatMap(({ value, samples }) => samples ?? [value]);
}

/** @param {number[]} samples */
function cell(samples) {
  if (samples.length < 2) return samples.map(show).join("");
  return `${show(median(samples))} (${show(Math.min(...samples))} to ${show(Math.max(...samples))})`;
}

/** @type {import("./chart.js").Result[]} */
const results = wanted.map(({ title, charted, redis, sqlite, beside }) => ({
  title,
  charted,
  redis: samplesOf(redis),
  sqlite: sqlite ? samplesOf(sqlite) : [],
  beside: Object.entries(beside)
    .map(([name, source]) => ({ name, samples: samplesOf(source) }))
    .filter(({ samples }) => samples.length > 0),
}));

console.log(
  "| workload | Weir on Redis | on SQLite | beside it | Weir on Redis / that |\n| --- | --- | --- | --- | --- |",
);
for (const { title, redis, sqlite, beside } of results) {
  const [first = ["", ""], ...others] = beside.map(({ name, samples }) => [
    `${name}: ${cell(samples)}`,
    (median(redis) / median(samples)).toLocaleString("en", { maximumSignificantDigits: 2 }),
  ]);
  for (const cells of [
    [title, cell(redis), cell(sqlite), ...first],
    ...others.map((other) => ["", "", "", ...other]),
  ]) {
    console.log(`|${cells.map((text) => (text ? ` ${text} |` : " |")).join("")}`);
  }
}
writeFileSync(join(build, "headline.json"), JSON.stringify(results));
writeFileSync(join(build, "performance.svg"), chart(results));
console.error(
  `The figures are in ${join(build, "headline.json")}, and their chart in performance.svg beside it.`,
);

// The rows of the headline table, and the programs that give their figures.

/**
 * @typedef {object} Program
 * @property {string[]} [weir] Arguments for weir-bench.
 * @property {string[]} [peer] A script in this folder, and its arguments.
 * @property {boolean} [redis] It is given a new Redis.
 * @property {boolean} [once] It takes its own rounds, or measures memory.
 */

/** @typedef {[program: string, figure?: string]} Source The program's first figure, unless one is named. */

/**
 * @typedef {object} Row
 * @property {string} title
 * @property {Source} redis
 * @property {Source} [sqlite]
 * @property {Record<string, Source>} beside
 * @property {boolean} [charted]
 */

/** @type {Record<string, Program>} */
export const programs = {
  flow3: { weir: ["flow3"], redis: true },
  "flow3 on SQLite": { weir: ["flow3"] },
  "flow3 delayed": { weir: ["flow3", "--delay", "1000"], redis: true },
  "bare flow3": { weir: ["bare-flow3"], redis: true },
  latency: { weir: ["flow3-latency"], redis: true },
  "latency on SQLite": { weir: ["flow3-latency"] },
  "bare latency": { weir: ["bare-flow3-latency"], redis: true },
  restate: { peer: ["restate.js", "flow3"] },
  dbos: { peer: ["dbos.js"] },
  queue: { weir: ["queue"], redis: true },
  "queue on SQLite": { weir: ["queue"] },
  "queue delayed": { weir: ["queue", "--delay", "1000"], redis: true },
  "bare queue": { weir: ["bare-queue"], redis: true },
  bullmq: { peer: ["bullmq.js"], redis: true },
  pipe3: { weir: ["pipe3"], redis: true, once: true },
  strings: { weir: ["pipe3-string", "--n", "3000000"], redis: true, once: true },
  segments: { weir: ["segments"], redis: true, once: true },
  "segments on SQLite": { weir: ["segments", "--n", "300000"], once: true },
  parked: { weir: ["flow-parked"], redis: true, once: true },
  "restate parked": { peer: ["restate.js", "flow-parked"], once: true },
};

const p99 = "99th percentile";
const enqueueing = "enqueueing them";

/** @param {string} program @returns {Record<string, Source>} */
const pipePeers = (program) => ({
  "Taskflow, 4 lines": [program, "taskflow"],
  "Taskflow, 1 line": [program, "taskflow, one line"],
  oneTBB: [program, "oneTBB"],
});

/** @type {Row[]} Each title begins with its workload's name. */
export const rows = [
  {
    title: "`flow3`: flows of 3 steps a second",
    redis: ["flow3"],
    sqlite: ["flow3 on SQLite"],
    beside: { Restate: ["restate"], DBOS: ["dbos"], "bare limit": ["bare flow3"] },
    charted: true,
  },
  {
    title: "`flow3` with 1 ms more for each round trip",
    redis: ["flow3 delayed"],
    beside: { without: ["flow3"] },
  },
  {
    title: "`flow3-latency`: the median in ms, one at a time",
    redis: ["latency"],
    sqlite: ["latency on SQLite"],
    beside: { DBOS: ["dbos", "latency"], Restate: ["restate", "latency"], "bare limit": ["bare latency"] },
    charted: true,
  },
  {
    title: "`flow3-latency`: the 99th percentile in ms",
    redis: ["latency", p99],
    sqlite: ["latency on SQLite", p99],
    beside: { DBOS: ["dbos", p99], Restate: ["restate", p99], "bare limit": ["bare latency", p99] },
  },
  {
    title: "`queue`: messages consumed a second",
    redis: ["queue"],
    sqlite: ["queue on SQLite"],
    beside: { BullMQ: ["bullmq"], "bare limit": ["bare queue"] },
    charted: true,
  },
  {
    title: "`queue` with 1 ms more for each round trip",
    redis: ["queue delayed"],
    beside: { without: ["queue"] },
  },
  {
    title: "`queue-enqueue`: messages enqueued a second",
    redis: ["queue", enqueueing],
    sqlite: ["queue on SQLite", enqueueing],
    beside: { BullMQ: ["bullmq", enqueueing], "bare limit": ["bare queue", enqueueing] },
    charted: true,
  },
  { title: "`pipe3`: int64 a second", redis: ["pipe3"], beside: pipePeers("pipe3"), charted: true },
  {
    title: "`pipe3-string`: strings a second",
    redis: ["strings"],
    beside: pipePeers("strings"),
    charted: true,
  },
  {
    title: "`segments`: events a second",
    redis: ["segments"],
    sqlite: ["segments on SQLite"],
    beside: { "bare limit": ["segments", "bare XRANGE"] },
  },
  {
    title: "`flow-parked`: bytes of the server's memory for each flow",
    redis: ["parked", "Redis's memory"],
    beside: { Restate: ["restate parked"] },
  },
  { title: "`flow-parked`: MiB of the process, with a million", redis: ["parked"], beside: {} },
];

// What the peers' programs share. Each ends with a line of figures, as weir-bench does.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

/** @typedef {{name: string, value: number, samples?: number[]}} Figure */

/** @param {number[]} samples */
export const median = (samples) => samples.toSorted((a, b) => a - b)[samples.length >> 1];

/** @param {number} value */
export function show(value) {
  const [unit, suffix] = value < 1e6 ? [1, ""] : [1e6, " million"];
  return (value / unit).toLocaleString("en", { maximumSignificantDigits: 3 }) + suffix;
}

/** @param {number} index @returns {string} 100 bytes. */
export const payload = (index) => String(index).padEnd(100, ".");

/** @param {() => Promise<unknown>} work @returns {Promise<number>} */
export async function seconds(work) {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

/**
 * Runs `body` with a scratch folder, which is removed afterwards.
 * @template T
 * @param {(folder: string) => Promise<T>} body
 * @returns {Promise<T>}
 */
export async function inScratch(body) {
  const folder = await mkdtemp(join(tmpdir(), "weir-peer-"));
  try {
    return await body(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/**
 * Runs `body` while a server is up. It is up once `probe` no longer throws.
 * @template T
 * @param {{command: string[], env?: Record<string, string>, probe: () => Promise<unknown>}} server
 * @param {(pid?: number) => Promise<T>} body
 * @returns {Promise<T>}
 */
export async function withServer({ command, env, probe }, body) {
  const child = spawn(command[0], command.slice(1), { env: { ...process.env, ...env }, stdio: "ignore" });
  const ended = once(child, "exit");
  try {
    for (let tries = 1; ; ++tries) {
      try {
        await probe();
        break;
      } catch (cause) {
        if (tries === 600 || child.exitCode !== null) throw new Error(`${command[0]} did not start`, { cause });
        await sleep(100);
      }
    }
    return await body(child.pid);
  } finally {
    child.kill("SIGINT");
    await ended;
  }
}

/**
 * Calls `job` so many times, with so many in flight.
 * @param {number} count @param {number} inFlight @param {() => Promise<unknown>} job
 */
export async function many(count, inFlight, job) {
  const lane = async () => {
    while (count-- > 0) await job();
  };
  await Promise.all(Array.from({ length: inFlight }, lane));
}

/**
 * flow3 and flow3-latency, after a warm-up for the sake of the JIT.
 * @param {(id: string, input: string) => Promise<string>} run Starts a flow of three steps, and awaits it.
 * @param {{count: number, inFlight: number}} load
 * @returns {Promise<Figure[]>}
 */
export async function flowFigures(run, { count, inFlight }) {
  let next = 0;
  const one = async () => {
    const index = next++;
    assert.equal(await run(`flow-${index}`, payload(index)), `${payload(index)}123`);
  };
  await many(count / 4, inFlight, one);
  const times = [];
  while (times.length < 500) times.push(1000 * (await seconds(one)));
  times.sort((a, b) => a - b);
  return [
    { name: "throughput", value: count / (await seconds(() => many(count, inFlight, one))) },
    { name: "latency", value: times[250] },
    { name: "99th percentile", value: times[495] },
  ];
}

/** @param {Figure[]} figures */
export const report = (figures) => console.log(JSON.stringify(figures));

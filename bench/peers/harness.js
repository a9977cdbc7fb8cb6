// What the peers' programs share. Each ends with a line of figures, as weir-bench does.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempDisposable } from "node:fs/promises";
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

export const scratchFolder = () => mkdtempDisposable(join(tmpdir(), "weir-peer-"));

/**
 * Starts a server, which is up once `probe` no longer throws. Disposing of it stops it.
 * @param {{command: string[], env?: Record<string, string>, probe: () => Promise<unknown>}} server
 */
export async function startServer({ command: [program, ...words], env, probe }) {
  const child = spawn(program, words, { env: { ...process.env, ...env }, stdio: "ignore" });
  const ended = once(child, "exit");
  const stop = async () => {
    child.kill("SIGINT");
    await ended;
  };
  for (let tries = 1; ; ++tries) {
    try {
      await probe();
      return { pid: child.pid, [Symbol.asyncDispose]: stop };
    } catch (cause) {
      if (tries === 600 || child.exitCode !== null) {
        await stop();
        throw new Error(`${program} did not start`, { cause });
      }
      await sleep(100);
    }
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

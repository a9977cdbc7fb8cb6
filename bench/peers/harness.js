// What the peers' programs share. Each takes a workload's name, and ends with a line as weir-bench does.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

/** @typedef {{value: number, unit: string, p99?: number}} Figure */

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
 * @param {() => Promise<T>} body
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
    return await body();
  } finally {
    child.kill("SIGINT");
    await ended;
  }
}

/**
 * The workloads of a peer that runs flows. Each is warmed up first, for the sake of the JIT.
 * @param {(id: string, input: string) => Promise<string>} run Starts a flow of three steps, and awaits it.
 * @param {{count: number, inFlight: number}} load
 * @returns {Record<string, () => Promise<Figure>>}
 */
export function flowWorkloads(run, { count, inFlight }) {
  let next = 0;
  const one = async () => {
    const index = next++;
    assert.equal(await run(`flow-${index}`, payload(index)), `${payload(index)}123`);
  };
  /** @param {number} flows */
  const many = (flows) => {
    const end = next + flows;
    const lane = async () => {
      while (next < end) await one();
    };
    return Promise.all(Array.from({ length: inFlight }, lane));
  };
  return {
    async flow3() {
      await many(count / 4);
      return { value: count / (await seconds(() => many(count))), unit: "flows/s" };
    },
    async "flow3-latency"() {
      await many(count / 4);
      const samples = [];
      while (samples.length < 500) samples.push(1000 * (await seconds(one)));
      samples.sort((a, b) => a - b);
      return { value: samples[250], unit: "ms", p99: samples[495] };
    },
  };
}

/** @param {Record<string, () => Promise<Figure>>} workloads */
export async function report(workloads) {
  const workload = process.argv[2];
  console.log(JSON.stringify({ workload, ...(await workloads[workload]()) }));
}

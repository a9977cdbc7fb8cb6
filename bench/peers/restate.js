// restate.js flow3|flow-parked
// Restate with one partition, reached over HTTP/2. Run it where there is only loopback: the server looks for
// a newer release when it starts, and takes fixed ports.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:http2";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

import * as restate from "@restatedev/restate-sdk";

import { flowFigures, many, payload, report, scratchFolder, startServer } from "./harness.js";

const flow3 = restate.workflow({
  name: "flow3",
  handlers: {
    /** @param {restate.WorkflowContext} context @param {string} input */
    async run(context, input) {
      const first = await context.run("first", () => input + "1");
      const second = await context.run("second", () => first + "2");
      return context.run("third", () => second + "3");
    },
  },
});

const sleepers = new Set();
const parked = restate.workflow({
  name: "parked",
  // It suspends at once, and not after the usual minute, which keeps the least in memory.
  options: { inactivityTimeout: 0 },
  handlers: {
    /** @param {restate.WorkflowContext} context */
    async run(context) {
      sleepers.add(context.key);
      await context.sleep({ days: 1 });
    },
  },
});

/** @param {number} [pid] */
const residentBytes = (pid) =>
  1024 * Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]);

async function register() {
  const response = await fetch("http://127.0.0.1:9070/deployments", {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ uri: "http://127.0.0.1:9080" }),
  });
  assert(response.ok, await response.text());
  assert((await fetch("http://127.0.0.1:8080/restate/health")).ok);
}

/** @param {number} [pid] The server's. */
async function measure(pid) {
  const ingress = connect("http://127.0.0.1:8080");
  /** @param {string} path @param {string} input */
  const post = async (path, input) => {
    const headers = { ":method": "POST", ":path": path, "content-type": "application/json" };
    return JSON.parse(await text(ingress.request(headers).end(JSON.stringify(input))));
  };
  let sent = 0;
  /** @param {number} count */
  const park = async (count) => {
    await many(count, 256, async () =>
      assert.equal((await post(`/parked/${sent++}/run/send`, payload(sent))).status, "Accepted"),
    );
    while (sleepers.size < sent) await sleep(100);
    return residentBytes(pid);
  };
  if (process.argv[2] === "flow-parked") {
    const before = await park(2000);
    report([{ name: "memory", value: ((await park(20_000)) - before) / 20_000 }]);
  } else {
    report(await flowFigures((id, input) => post(`/flow3/${id}/run`, input), { count: 6000, inFlight: 256 }));
  }
  ingress.close();
}

const handler = restate.createEndpointHandler({ services: [flow3, parked], logger: () => {} });
await once(createServer(handler).listen(9080, "127.0.0.1"), "listening");
const program = import.meta.resolve(`@restatedev/restate-server-linux-${process.arch}/bin/restate-server`);
{
  await using folder = await scratchFolder();
  await using server = await startServer({
    command: [fileURLToPath(program)],
    env: { RESTATE_BASE_DIR: folder.path, RESTATE_DEFAULT_NUM_PARTITIONS: "1", RESTATE_LOG_FILTER: "error" },
    probe: register,
  });
  await measure(server.pid);
}
process.exit();

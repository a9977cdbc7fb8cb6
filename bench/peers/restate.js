// Restate with one partition, reached over HTTP/2. Run it where there is only loopback: the server looks for
// a newer release when it starts, and takes fixed ports.

import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer } from "node:http2";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

import * as restate from "@restatedev/restate-sdk";

import { flowWorkloads, inScratch, report, withServer } from "./harness.js";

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

async function register() {
  const response = await fetch("http://127.0.0.1:9070/deployments", {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ uri: "http://127.0.0.1:9080" }),
  });
  assert(response.ok, await response.text());
  assert((await fetch("http://127.0.0.1:8080/restate/health")).ok);
}

async function measure() {
  const ingress = connect("http://127.0.0.1:8080");
  /** @param {string} id @param {string} input @returns {Promise<string>} */
  const run = async (id, input) => {
    const headers = { ":method": "POST", ":path": `/flow3/${id}/run`, "content-type": "application/json" };
    return JSON.parse(await text(ingress.request(headers).end(JSON.stringify(input))));
  };
  await report(flowWorkloads(run, { count: 6000, inFlight: 256 }));
  ingress.close();
}

const handler = restate.createEndpointHandler({ services: [flow3], logger: () => {} });
await once(createServer(handler).listen(9080, "127.0.0.1"), "listening");
const server = fileURLToPath(import.meta.resolve(`@restatedev/restate-server-linux-${process.arch}/bin/restate-server`));
await inScratch((folder) => {
  const env = { RESTATE_BASE_DIR: folder, RESTATE_DEFAULT_NUM_PARTITIONS: "1", RESTATE_LOG_FILTER: "error" };
  return withServer({ command: [server], env, probe: register }, measure);
});
process.exit();

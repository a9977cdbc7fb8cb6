// BullMQ with 4 workers of 128 and bulk adds of 500, on the Redis whose socket is named.

import assert from "node:assert/strict";

import { Queue, Worker } from "bullmq";

import { payload, report, seconds } from "./harness.js";

const connection = { path: process.argv[2] };
const count = 50_000;
const queue = new Queue("bench", { connection, defaultJobOptions: { removeOnComplete: true } });

async function fill() {
  const size = 500;
  let next = 0;
  const lane = async () => {
    while (next < count)
      await queue.addBulk(Array.from({ length: size }, () => ({ name: "m", data: payload(next++) })));
  };
  await Promise.all([lane(), lane()]);
}

async function drain() {
  const seen = new Set();
  const workers = Array.from(
    { length: 4 },
    () => new Worker("bench", async () => {}, { connection, concurrency: 128 }),
  );
  const { promise: drained, resolve } = Promise.withResolvers();
  for (const worker of workers)
    worker.on("completed", (job) => seen.add(job.id).size === count && resolve(null));
  const elapsed = await seconds(() => drained);
  await Promise.all(workers.map((worker) => worker.close()));
  return elapsed;
}

// A first pass warms the JIT up.
await fill();
await drain();
const enqueueing = count / (await seconds(fill));
assert.equal(await queue.getWaitingCount(), count);
report([
  { name: "consuming", value: count / (await drain()) },
  { name: "enqueueing them", value: enqueueing },
]);
await queue.close();

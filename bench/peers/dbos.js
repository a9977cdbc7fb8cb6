// DBOS with a pool of 10, on a PostgreSQL that syncs each commit, as it does by default.

import { execFileSync } from "node:child_process";

import { DBOS } from "@dbos-inc/dbos-sdk";

import { flowFigures, report, scratchFolder, startServer } from "./harness.js";

const flow3 = DBOS.registerWorkflow(
  /** @param {string} input */
  async (input) => {
    const first = await DBOS.runStep(async () => input + "1", { name: "first" });
    const second = await DBOS.runStep(async () => first + "2", { name: "second" });
    return DBOS.runStep(async () => second + "3", { name: "third" });
  },
  { name: "flow3" },
);

// PostgreSQL refuses to run as root, which is who a new network namespace belongs to.
const asUser = ["unshare", "--map-user=1000", "--map-group=1000"];
await using folder = await scratchFolder();
execFileSync(asUser[0], [...asUser.slice(1), "initdb", "--auth=trust", "--username=bench", folder.path]);
await using postgres = await startServer({
  command: [...asUser, "postgres", "-D", folder.path, "-k", folder.path],
  probe: async () => execFileSync("pg_isready", ["--host=127.0.0.1", "--username=bench"]),
});

const systemDatabaseUrl = "postgresql://bench@127.0.0.1/postgres";
DBOS.setConfig({ name: "bench", systemDatabaseUrl, systemDatabasePoolSize: 10, logLevel: "error" });
await DBOS.launch();
/** @param {string} id @param {string} input */
const run = (id, input) => DBOS.withNextWorkflowID(id, () => flow3(input));
report(await flowFigures(run, { count: 2000, inFlight: 64 }));
await DBOS.shutdown();

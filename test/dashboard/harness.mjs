// Starts the programs and the browser that the dashboard's tests use. All of it stays on loopback.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempDisposableSync } from "node:fs";
import { createRequire } from "node:module";
import { setTimeout as pause } from "node:timers/promises";

/** Only `require` looks in NODE_PATH. @type {typeof import("playwright-core")} */
const { chromium } = createRequire(import.meta.url)("playwright-core");

/** In milliseconds. It only ends a test that has failed. */
const limit = 60_000;

/** @param {string} name */
export function setting(name) {
  const value = process.env[name];
  assert(value, `${name} is not set: run this through ctest`);
  return value;
}

/** Waits until another process has made the condition true. @param {() => Promise<unknown>} condition */
export async function eventually(condition) {
  for (const deadline = Date.now() + limit; !(await condition()); await pause(50))
    assert(Date.now() < deadline, `it never came true: ${condition}`);
}

/** A folder, programs that run in it, and a browser. */
export class Stage {
  #held = new AsyncDisposableStack();
  /** In memory, since a busy disk would pass for a store that is down. */
  folder = this.#held.use(mkdtempDisposableSync("/dev/shm/weir-dashboard-")).path;
  #browser = chromium.launch({
    executablePath: setting("WEIR_CHROMIUM"),
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    ],
  });

  /**
   * Starts a program, and waits until it has printed something that matches `ready`.
   * @param {string[]} words
   * @param {RegExp} ready
   */
  async start([program, ...words], ready, environment = {}) {
    const child = spawn(program, words, { cwd: this.folder, env: { ...process.env, ...environment } });
    await once(child, "spawn");
    const ended = once(child, "exit");
    const stop = async () => {
      child.kill("SIGKILL");
      await ended;
    };
    this.#held.defer(stop);
    let printed = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (bytes) => (printed += bytes));
    await eventually(async () => {
      assert(child.exitCode === null && child.signalCode === null, `${program} ended: ${printed}`);
      return ready.test(printed);
    });
    return { match: ready.exec(printed)?.[0] ?? "", stop };
  }

  /** Starts a program that serves the dashboard. @param {string[]} words */
  async serve(words, environment = {}) {
    const { match, stop } = await this.start(words, /http:\/\/\S+(?=\n)/, environment);
    return { url: match.replace(/\/?$/, "/"), stop };
  }

  /**
   * Acts in a tab of its own. It fails if a script throws, if the content security policy is broken, or if the
   * page asks for anything outside its own address.
   * @param {string} url
   * @param {(page: import("playwright-core").Page) => Promise<void>} act
   */
  async visit(url, act) {
    await using page = await (await this.#browser).newPage({ locale: "en-GB" });
    page.setDefaultTimeout(limit);
    /** @type {string[]} */
    const faults = [];
    page.on("pageerror", (error) => faults.push(String(error.stack)));
    page.on(
      "console",
      (message) => message.text().includes("Content Security Policy") && faults.push(message.text()),
    );
    page.on(
      "request",
      (request) => request.url().startsWith(url.split("#")[0]) || faults.push(`asked for ${request.url()}`),
    );
    try {
      await page.goto(url);
      await act(page);
      assert.deepEqual(faults, []);
    } catch (error) {
      console.error(`${page.url()} showed:\n${await page.locator("body").innerText()}\n${faults.join("\n")}`);
      throw error;
    }
  }

  async close() {
    await this.#held.disposeAsync();
    await (await this.#browser).close();
  }
}

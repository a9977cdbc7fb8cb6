// Uses the dashboard in headless Chromium as an operator would, on the shop of examples/dashboard.cpp.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { after, before, describe, it } from "node:test";

import { eventually, setting, Stage } from "./harness.mjs";

/** @import { Locator, Page } from "playwright-core" */

const stage = new Stage();
const weir = setting("WEIR_BINARY");
let shop = "";

/** @type {(within: Page | Locator, name: string) => Promise<void>} */
const press = (within, name) => within.getByRole("button", { name, exact: true }).click();
/** @type {(within: Page | Locator, name: string) => Promise<void>} */
const follow = (within, name) => within.getByRole("link", { name, exact: true }).first().click();
/** @type {(within: Page | Locator, text: string | RegExp) => Promise<void>} */
const see = (within, text) => within.getByText(text).first().waitFor();
/** @type {(page: Page, state: string) => Promise<void>} */
const seeState = (page, state) => page.locator(".heading").getByText(state, { exact: true }).waitFor();
/** @type {(page: Page, name: string) => Locator} */
const part = (page, name) => page.getByRole("region", { name, exact: true });
/** @type {(within: Locator, hasText: string | RegExp) => Locator} */
const rowWith = (within, hasText) => within.locator("tbody tr").filter({ hasText });

/** Presses a button, fills in what it asks for, and says yes. @type {(page: Page, within: Page | Locator, name: string, fields?: Record<string, string>) => Promise<void>} */
async function confirm(page, within, name, fields = {}) {
  await press(within, name);
  const dialog = page.getByRole("dialog");
  for (const [label, text] of Object.entries(fields))
    await dialog.getByLabel(new RegExp(`^${label}`)).fill(text);
  await press(dialog, name);
  await dialog.waitFor({ state: "detached" });
}

/** A toast goes by itself, perhaps before a starved test has looked. This leaves a copy. @param {Page} page */
const keepToasts = (page) =>
  page.getByRole("status").evaluate((toasts) => {
    const keep = () => document.body.append(toasts.textContent);
    new MutationObserver(keep).observe(toasts, { childList: true });
  });

/** @type {(route: string, query: Record<string, string>, body?: string) => Promise<any>} */
async function api(route, query, body) {
  const response = await fetch(`${shop}api/${route}?${new URLSearchParams(query)}`, {
    method: body === undefined ? "GET" : "POST",
    body,
  });
  const text = await response.text();
  assert(response.ok, text);
  return JSON.parse(text);
}

/** The address of a view of the shop. @type {(view: string, query?: Record<string, string>) => string} */
const at = (view, query = {}) => `${shop}#/${view}?${new URLSearchParams(query)}`;

/** Starts an order that waits for an approval, and gives its address. @param {string} id */
async function largeOrder(id) {
  await api("flow/start", { type: "checkout", id }, "90000");
  return at("flow", { type: "checkout", id });
}

// It gives up before ctest would kill it, so that it can clean up.
describe("the dashboard", { timeout: 540_000 }, () => {
  before(async () => ({ url: shop } = await stage.serve([setting("WEIR_SHOP"), "0"])));
  after(() => stage.close());

  it("puts what is blocked, failing or dead first, with the cause", () =>
    stage.visit(shop, async (page) => {
      const attention = part(page, "Needs attention");
      const causes = {
        "customer-21": "renew",
        "fraud-check": "no country",
        "crm-tuesday": "breaker of push",
        "order-999": "answered 503",
        "backup-tuesday": "28",
        "settle-tuesday": "certificate",
        mail: "552 the mailbox",
        ledger: "set aside",
        webhooks: "3 messages",
      };
      for (const [name, cause] of Object.entries(causes)) await see(rowWith(attention, name), cause);
      assert.equal(await page.locator("main h2").first().innerText(), "Needs attention");
      await see(attention.locator("tbody tr").first(), "blocked");
    }));

  it("finds a failed flow, reads its error, retries it and sees it complete", () =>
    stage.visit(shop, async (page) => {
      await follow(part(page, "Needs attention"), "order-999");
      await seeState(page, "failed");
      await see(page.locator(".notice"), "the card gateway answered 503 for order-999");
      assert.equal(await page.locator(".track .bad").count(), 3);
      await press(page, "Retry");
      await seeState(page, "completed");
      await see(page, '"parcel for order-999"');
      await see(part(page, "Stream: progress"), "the parcel has left");
      await see(part(page, "Attributes"), '"shipped"');
    }));

  it("redrives a dead message", () =>
    stage.visit(shop, async (page) => {
      await follow(part(page, "Needs attention"), "mail");
      const dead = rowWith(part(page, "Messages"), "552 the mailbox of full-inbox@example.com is full");
      const id = await dead.getByRole("link").innerText();
      await press(dead, "Redrive");
      await dead.waitFor({ state: "detached" });
      // A message that has been acknowledged is gone.
      await page.goto(at("message", { queue: "mail", id }));
      await see(page, "Not found");
      const { dead: left, deaths } = await api("queue", { queue: "mail" });
      assert.deepEqual({ left, deaths }, { left: 1, deaths: 2 });
    }));

  it("keeps markup in ids, payloads and errors as text", async () => {
    const markup = `<img src=x onerror="document.title='run'"><script>throw 1</script>&amp; ../#?`;
    await api("flow/start", { type: "checkout", id: markup }, "4999");
    await api("queue/enqueue", { queue: "mail" }, `full${markup}`);
    await api("queue/enqueue", { queue: markup, attribute: `a=${markup}` }, markup);
    await api("log/append", { log: markup, key: markup }, markup);
    await api("run/start", { name: markup, id: markup, param: `a=${markup}` }, "");
    await stage.visit(shop, async (page) => {
      /** @param {string} text */
      const seeAsText = async (text) => {
        await see(page.locator("main"), text);
        assert.equal(await page.locator("body :is(script, img[onerror])").count(), 0);
      };
      await seeAsText(`503 for ${markup}`);
      await follow(rowWith(part(page, "Needs attention"), `503 for ${markup}`), markup);
      await part(page, "Timeline").waitFor();
      await seeAsText(`503 for ${markup}`);
      await press(page, "Retry");
      await seeState(page, "completed");
      await page.goto(at("queue", { queue: "mail", state: "dead" }));
      await seeAsText(`552 the mailbox of full${markup}`);
      for (const [view, query, section] of /** @type {const} */ ([
        ["log", { log: markup }, "Events"],
        ["queue", { queue: markup }, "Messages"],
        ["run", { id: markup }, "Graph"],
        ["search", { q: markup }, "Results"],
      ])) {
        await page.goto(at(view, query));
        await part(page, section).waitFor();
        await seeAsText(markup);
      }
    });
  });

  it("asks before it destroys anything", async () =>
    stage.visit(await largeOrder("regretted"), async (page) => {
      let changes = 0;
      page.on("request", (request) => (changes += Number(request.method() === "POST")));
      await press(page, "Terminate");
      await see(page.getByRole("dialog"), "without its abort step");
      // The focus rests on the harmless answer.
      await page.keyboard.press("Enter");
      await page.getByRole("dialog").waitFor({ state: "detached" });
      await confirm(page, page, "Cancel");
      await seeState(page, "cancelled");
      assert.equal(changes, 1);
    }));

  it("starts, pauses and resumes a flow, and publishes to it once a refusal is mended", () =>
    stage.visit(at("flows", { type: "checkout" }), async (page) => {
      await confirm(page, page, "Start", { Id: "by-hand", Input: "90000" });
      await see(part(page, "Open executions"), 'on "approvals"');
      await press(page, "Pause");
      await seeState(page, "paused");
      await press(page, "Publish");
      const dialog = page.getByRole("dialog");
      await dialog.getByLabel("Message").fill("perhaps");
      await press(dialog, "Publish");
      await see(dialog.getByRole("alert"), /\S/);
      await dialog.getByLabel("Message").fill("true");
      await press(dialog, "Publish");
      await press(page, "Resume");
      await seeState(page, "completed");
    }));

  it("fires a timer", async () =>
    stage.visit(await largeOrder("impatient"), async (page) => {
      await see(page, "a timer due in 23h");
      await confirm(page, page, "Fire timer");
      await see(page.locator(".notice"), "nobody approved it");
    }));

  it("draws a pipeline with its bottleneck, and resets a breaker", () =>
    stage.visit(at("run", { id: "catalogue" }), async (page) => {
      await see(page.locator(".node", { hasText: "resize" }), "bottleneck");
      assert.equal(await page.locator(".node").count(), 6);
      await page.goto(at("run", { id: "crm-tuesday" }));
      await see(page.locator(".node"), "breaker open");
      await press(page, "Reset breaker");
      await page.getByRole("button", { name: "Open breaker" }).waitFor();
      await confirm(page, page, "Cancel");
      await seeState(page, "cancelled");
    }));

  it("shows the end of a failed command's standard error, and retries the run", () =>
    stage.visit(at("run", { id: "backup-tuesday" }), async (page) => {
      await see(
        page.locator(".notice figure"),
        "sending shop.sql.gz (212 MB) archive: no space left on device",
      );
      writeFileSync(`${stage.folder}/archive`, "");
      await press(page, "Retry");
      await seeState(page, "completed");
    }));

  it("enqueues, deletes and purges messages, and pauses and resumes a queue", async () => {
    for (const payload of ["first", "second"]) await api("queue/enqueue", { queue: "chores" }, payload);
    await stage.visit(at("queue", { queue: "chores" }), async (page) => {
      await press(page, "Pause");
      await seeState(page, "paused");
      await confirm(page, page, "Enqueue", { Payload: "third" });
      await confirm(page, rowWith(part(page, "Messages"), "first"), "Delete");
      await eventually(
        async () => String(await page.locator("td .code").allTextContents()) === "second,third",
      );
      await confirm(page, page, "Purge");
      await see(page, "No message is ready.");
      await press(page, "Resume");
      await seeState(page, "running");
    });
  });

  it("shows the path that a job took, and restarts it", () =>
    stage.visit(at("job", { id: "settle-tuesday" }), async (page) => {
      await see(page.locator(".node.decision"), "decided EVEN");
      assert.deepEqual(await page.locator(".link.taken text").allTextContents(), ["EVEN"]);
      assert.deepEqual(await page.locator(".node.unreached b").allTextContents(), ["reconcile", "stop"]);
      await confirm(page, page, "Restart");
      await seeState(page, "completed");
      await see(page.locator(".node", { hasText: "orders" }), "completed earlier");
      await follow(page, "Execution 1");
      await see(page.locator(".node", { hasText: "transfer" }), "failed");
    }));

  it("splits and merges segments, and retries dead letters", () =>
    stage.visit(at("processor", { processor: "ledger" }), async (page) => {
      const segments = part(page, "Segments");
      await press(rowWith(segments, /^0 of 4/), "Split");
      await press(rowWith(segments, /^4 of 8/), "Merge");
      await rowWith(segments, /^0 of 4/).waitFor();
      await press(rowWith(part(page, "Dead letters"), "is frozen"), "Retry");
      await part(page, "Dead letters").waitFor({ state: "detached" });
    }));

  it("stores a message once when its answer is lost and it is sent again", async () => {
    await api("queue/enqueue", { queue: "once" }, "earlier");
    await stage.visit(at("queue", { queue: "once" }), async (page) => {
      await page.route("**/enqueue?*", (route) => route.fetch().then(() => route.abort()), { times: 1 });
      await press(page, "Enqueue");
      const dialog = page.getByRole("dialog");
      await dialog.getByLabel("Payload").fill("later");
      await press(dialog, "Enqueue");
      await see(dialog, "may have been made");
      await keepToasts(page);
      await press(dialog, "Enqueue");
      await see(page, "Enqueued the message.");
      const { ready, duplicates } = await api("queue", { queue: "once" });
      assert.deepEqual({ ready, duplicates }, { ready: 2, duplicates: 1 });
      assert.match(page.url(), /state=ready/);
    });
  });

  it("reports a failure that comes after its dialog was closed", () =>
    stage.visit(at("flow", { type: "checkout", id: "order-998" }), async (page) => {
      await page.route("**/terminate?*", (route) => page.keyboard.press("Escape").then(() => route.abort()));
      await confirm(page, page, "Terminate");
      await see(page.getByRole("status"), "Terminate: No answer came.");
    }));

  it("tells ages by the server's clock", () =>
    stage.visit(at("nodes"), async (page) => {
      await page.clock.setSystemTime(Date.now() + 3 * 86_400_000);
      await page.reload();
      await see(page, /started (now|\d+[sm] ago)/);
    }));

  it("lists nodes and schedules", () =>
    stage.visit(at("nodes"), async (page) => {
      await see(rowWith(page.locator("main"), "checkout"), "16 shards");
      await follow(page, "Schedules");
      await see(rowWith(page.locator("main"), "nightly-backup"), "30 2 * * *");
    }));

  it("filters and pages by addresses that can be shared", () =>
    stage.visit(at("flows", { type: "checkout" }), async (page) => {
      await page.getByPlaceholder("attribute=value").fill("status=shipped");
      await press(page, "Filter");
      await see(page, "Next");
      await page.getByRole("link", { name: "completed", exact: true }).click();
      await page.locator('a[rel=next][href*="state=completed"]').click();
      await see(page, "Previous");
      const first = await page.locator("tbody a").first().innerText();
      await stage.visit(page.url(), async (shared) => {
        await see(shared.locator("tbody"), first);
        assert.equal(await shared.getByPlaceholder("attribute=value").inputValue(), "status=shipped");
      });
    }));

  it("can be used by keyboard, in light and dark", () =>
    stage.visit(shop, async (page) => {
      await part(page, "Queues").waitFor();
      for (const key of "gq") await page.keyboard.press(key);
      await part(page, "All queues").waitFor();
      await page.keyboard.type("/order-998\n");
      await part(page, "Results").waitFor();
      await page.keyboard.type("j\n");
      await part(page, "Timeline").waitFor();
      const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
      const light = await background();
      await page.keyboard.press("t");
      await page.reload();
      assert.notEqual(await background(), light);
    }));

  it("keeps focus, typed text, selection and scroll through a refresh", async () => {
    await largeOrder("anchor");
    await stage.visit(at("flows", { type: "checkout", state: "running" }), async (page) => {
      await page.setViewportSize({ width: 1280, height: 300 });
      const filter = page.getByPlaceholder("attribute=value");
      /** @param {string} id */
      const addRowAbove = (id) => largeOrder(id).then(() => see(page.locator("tbody"), id));
      await filter.fill("half typ");
      await addRowAbove("newer");
      await page.keyboard.type("ed");
      assert.equal(await filter.inputValue(), "half typed");

      await page.getByText("anchor", { exact: true }).selectText();
      await page.evaluate(() => scrollTo(0, 100));
      await addRowAbove("newest");
      assert.equal(await page.evaluate(() => getSelection()?.toString()), "anchor");
      assert((await page.evaluate(() => scrollY)) >= 100);
    });
  });

  it("asks for nothing while its tab is hidden", () =>
    stage.visit(at("nodes"), async (page) => {
      await page.clock.install();
      await page.reload();
      await see(page, "shards");
      /** Counts the calls that are made in a minute of the page's clock. @param {boolean} hidden */
      const callsWhile = async (hidden) => {
        await page.evaluate((value) => {
          document.body.dataset.calls = "";
          window.fetch = () => new Promise(() => (document.body.dataset.calls += "x"));
          Object.defineProperty(document, "hidden", { value, configurable: true });
          document.dispatchEvent(new Event("visibilitychange"));
        }, hidden);
        await page.clock.runFor(60_000);
        return page.evaluate(() => document.body.dataset.calls?.length);
      };
      assert.equal(await callsWhile(true), 0);
      assert.equal(await callsWhile(false), 1);
    }));

  it("says that it is loading, and shows nothing of the view before", () =>
    stage.visit(at("nodes"), async (page) => {
      await see(page, "shards");
      // A request that was only held would time out, and end the loading.
      await page.evaluate(() => void (window.fetch = () => new Promise(() => {})));
      await follow(page, "Schedules");
      await see(page, "Loading…");
      assert.equal(await page.getByText("shards").count(), 0);
    }));

  it("asks for the token, and offers no action when it is read-only", async () => {
    const token = "a-token-that-is-long-enough";
    const { url } = await stage.serve([weir, "serve", "--store", "shop.db", "--port", "0", "--read-only"], {
      WEIR_TOKEN: token,
    });
    await stage.visit(`${url}#/queue?queue=webhooks`, async (page) => {
      await page.getByLabel("token").fill("another");
      await press(page, "Sign in");
      await see(page, "refused");
      await page.getByLabel("token").fill(token);
      await press(page, "Sign in");
      await see(page, "order.paid");
      await see(page, "read only");
      assert.equal(await page.locator("main button").count(), 0);
    });
  });

  it("says when the store is empty, when it is down, and when the server is", async () => {
    const socket = `${stage.folder}/redis.sock`;
    const settings = [
      "--port",
      "0",
      "--unixsocket",
      socket,
      "--appendonly",
      "yes",
      "--appendfsync",
      "always",
    ];
    const startRedis = () => stage.start(["redis-server", ...settings], /ready to accept/i);
    const redis = await startRedis();
    const server = await stage.serve([weir, "serve", "--store", `unix://${socket}`, "--port", "0"]);
    await stage.visit(server.url, async (page) => {
      await see(page, "This store holds no work");
      await redis.stop();
      await see(page.getByRole("alert"), "The store is not answering");
      await see(page.getByRole("alert"), "What is shown is from");
      await startRedis();
      await eventually(async () => (await page.getByRole("alert").innerText()) === "");
      await server.stop();
      await see(page.getByRole("alert"), "The server is not answering");
    });
  });
});

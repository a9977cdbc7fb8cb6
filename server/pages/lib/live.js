// Shows the view that the address names, and keeps it fresh. It says so when it cannot.

import { ApiError, get, server } from "./api.js";
import { notice } from "./blocks.js";
import { byId, h, render } from "./dom.js";
import { clockTime } from "./format.js";
import { currentRoute } from "./route.js";
import { refusal, signIn } from "./stand-ins.js";
import { dot } from "./states.js";

/** In milliseconds. A slow server is asked less often. */
const [usualPause, longestPause, pauseAfterChange, loadingDelay] = [2000, 10_000, 300, 250];
/** @type {Record<string, string>} */
const outages = { store_down: "The store is not answering", server_down: "The server is not answering" };

export class LiveView {
  #pageOf;
  #onShown;
  /** Counts the refreshes, so that an answer which was overtaken is dropped. */
  #turn = 0;
  #timer = 0;
  #paused = false;
  #knowsServer = false;
  /** When what is on show was fetched, or 0 if there is nothing. */
  #freshAt = 0;
  #memory = new Map();
  #page = "";

  /**
   * @param {(name: string) => Page | undefined} pageOf
   * @param {() => void} onShown
   */
  constructor(pageOf, onShown) {
    this.#pageOf = pageOf;
    this.#onShown = onShown;
    addEventListener("hashchange", () => this.#open());
    addEventListener("weir-change", () => this.#refresh(pauseAfterChange));
    document.addEventListener("visibilitychange", () => this.#plan(0));
    byId("live").onclick = () => {
      this.#paused = !this.#paused;
      this.#showLiveness("good");
      this.#plan(0);
    };
    this.#open();
  }

  /** The old view stays for a moment, so that a quick answer replaces it without a flash. */
  async #open() {
    const view = byId("view");
    document.querySelector("dialog")?.close();
    const { page } = currentRoute();
    const isNewPage = page !== this.#page;
    const isFirst = this.#turn === 0;
    [this.#page, this.#freshAt, this.#memory] = [page, 0, new Map()];
    const turn = this.#turn + 1;
    view.ariaBusy = "true";
    setTimeout(() => {
      if (turn === this.#turn && view.ariaBusy)
        this.#show({ title: "Loading", body: h("p", { class: "loading" }, "Loading…") });
    }, loadingDelay);
    await this.#refresh();
    if (turn !== this.#turn || isFirst) return;
    if (isNewPage || currentRoute().params.page) scrollTo(0, 0);
    if (document.activeElement === document.body || (isNewPage && document.activeElement !== byId("query")))
      view.focus({ preventScroll: true });
  }

  /** @param {number} pause */
  #plan(pause) {
    clearTimeout(this.#timer);
    if (!this.#paused && !document.hidden) this.#timer = setTimeout(() => this.#refresh(), pause);
  }

  async #load() {
    if (!this.#knowsServer) Object.assign(server, await get("info"));
    this.#knowsServer = true;
    const { page, params } = currentRoute();
    const load = this.#pageOf(page);
    if (!load) throw new ApiError("not_found", "There is no such page.");
    return load(params, this.#memory);
  }

  async #refresh(pause = usualPause) {
    clearTimeout(this.#timer);
    const turn = ++this.#turn;
    const began = Date.now();
    const result = await this.#load().catch((/** @type {Error} */ error) => error);
    if (turn !== this.#turn) return;
    byId("view").ariaBusy = null;

    const kind = result instanceof ApiError ? result.kind : "";
    if (kind === "server_down") this.#knowsServer = false;
    this.#showOutage(outages[kind], result instanceof Error ? result.message : "");
    if (kind === "unauthorized") return this.#show(signIn(() => this.#refresh()));
    if (!outages[kind]) {
      this.#freshAt = Date.now();
      this.#show(result instanceof Error ? refusal(result) : result);
    } else if (!this.#freshAt) {
      this.#show({ title: outages[kind], body: null });
    }
    this.#plan(
      outages[kind] ? usualPause : Math.min(Math.max(pause, 4 * (Date.now() - began)), longestPause),
    );
  }

  /** @param {View} view */
  #show({ title, body }) {
    document.title = `${title} · Weir`;
    render("view", h("div", { "data-key": `${this.#page} ${title}` }, body));
    this.#onShown();
  }

  /** @type {(title: string | undefined, cause: string) => void} */
  #showOutage(title, cause) {
    const age = this.#freshAt ? `What is shown is from ${clockTime(this.#freshAt)}. ` : "";
    const outage =
      title &&
      notice("bad", title, h("p", {}, cause), h("p", {}, age, !this.#paused && "This page keeps trying."));
    render("outage", outage);
    byId("view").classList.toggle("stale", Boolean(title));
    this.#showLiveness(title ? "bad" : "good");
  }

  /** @param {"good" | "bad"} tone */
  #showLiveness(tone) {
    render("live", this.#paused ? dot("warn", "Paused") : dot(tone, { good: "Live", bad: "Offline" }[tone]));
  }
}

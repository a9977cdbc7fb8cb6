// Shows the view that the address names, and keeps it fresh. It says so when it cannot.

import { ApiError, get, hasToken, server, setToken } from "./api.js";
import { byId, h, patch } from "./dom.js";
import { clockTime } from "./format.js";
import { heading, link, notice } from "./parts.js";
import { currentRoute } from "./route.js";

/** In milliseconds. A slow server is asked less often. */
const [usualPause, longestPause, pauseAfterChange, loadingDelay] = [2000, 10_000, 300, 250];
/** @type {Record<string, string>} */
const outages = { store_down: "The store is not answering", server_down: "The server is not answering" };

/** @param {() => void} retry @returns {View} */
function signIn(retry) {
  const field = h("input", {
    type: "password",
    name: "token",
    required: true,
    pattern: "[ -~]+",
    autocomplete: "current-password",
  });
  /** @param {SubmitEvent} event */
  const onsubmit = (event) => {
    event.preventDefault();
    setToken(String(new FormData(/** @type {HTMLFormElement} */ (event.target)).get("token")).trim());
    retry();
  };
  const body = h(
    "form",
    { class: "sign-in", onsubmit },
    h("h1", {}, "Sign in"),
    h("label", {}, "This server's token", field),
    h("p", { class: "bad tinted", role: "alert" }, hasToken() && "That token was refused."),
    h("button", { class: "primary" }, "Sign in"),
  );
  return { title: "Sign in", body };
}

/** @param {Error} error @returns {View} */
function refusal(error) {
  const missing = error instanceof ApiError && error.kind === "not_found";
  const title = missing ? "Not found" : "This cannot be shown";
  const hint =
    missing && h("p", {}, "It may have ended and been removed. ", link("#/", "Go to the overview"));
  return { title, body: [heading({ title }), notice(missing ? "idle" : "bad", error.message, hint)] };
}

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
    patch(byId("view"), h("div", {}, h("div", { "data-key": `${this.#page} ${title}` }, body)));
    this.#onShown();
  }

  /** @type {(title: string | undefined, cause: string) => void} */
  #showOutage(title, cause) {
    const age = this.#freshAt ? `What is shown is from ${clockTime(this.#freshAt)}. ` : "";
    const outage =
      title &&
      notice("bad", title, h("p", {}, cause), h("p", {}, age, !this.#paused && "This page keeps trying."));
    patch(byId("outage"), h("div", {}, outage));
    byId("view").classList.toggle("stale", Boolean(title));
    this.#showLiveness(title ? "bad" : "good");
  }

  /** @param {"good" | "bad"} tone */
  #showLiveness(tone) {
    const word = this.#paused ? "Paused" : tone === "good" ? "Live" : "Offline";
    patch(byId("live"), h("div", {}, h("span", { class: `dot ${this.#paused ? "warn" : tone}` }, word)));
  }
}

// The views that stand in for one which cannot be shown.

import { ApiError, hasToken, setToken } from "./api.js";
import { heading, notice } from "./blocks.js";
import { h } from "./dom.js";
import { link } from "./text.js";

/** @param {() => void} retry @returns {View} */
export function signIn(retry) {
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
export function refusal(error) {
  const missing = error instanceof ApiError && error.kind === "not_found";
  const title = missing ? "Not found" : "This cannot be shown";
  const hint =
    missing && h("p", {}, "It may have ended and been removed. ", link("#/", "Go to the overview"));
  return { title, body: [heading({ title }), notice(missing ? "idle" : "bad", error.message, hint)] };
}

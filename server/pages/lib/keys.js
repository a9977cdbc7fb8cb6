// The keyboard's shortcuts.

import { byId, h } from "./dom.js";
import { openDialog } from "./overlays.js";

/** @typedef {[keys: string, meaning: string, act: () => unknown]} Shortcut Keys in a row are parted by a space. */

/** @param {number} step */
function moveAmongRows(step) {
  const rows = /** @type {HTMLElement[]} */ ([...byId("view").querySelectorAll("[data-row]")]);
  const at = rows.findIndex((row) => row.contains(document.activeElement));
  rows[Math.max(at + step, 0)]?.focus();
}

/** @type {(within: Element | null, selector: string) => void} */
const follow = (within, selector) =>
  /** @type {HTMLElement | null | undefined} */ (within?.querySelector(selector))?.click();

/** @type {Shortcut[]} */
const everywhere = [
  ["/", "Search", () => byId("query").focus()],
  ["j", "Next row", () => moveAmongRows(1)],
  ["k", "Previous row", () => moveAmongRows(-1)],
  ["Enter", "Open the row", () => follow(document.activeElement, "a")],
  ["]", "Next page", () => follow(byId("view"), "a[rel=next]")],
  ["[", "Previous page", () => follow(byId("view"), "a[rel=prev]")],
  ["p", "Pause or resume the refresh", () => byId("live").click()],
  ["t", "Light or dark", () => byId("theme").click()],
  ["?", "These keys", () => byId("help").click()],
];

/** @param {Shortcut[]} more */
export function listenForKeys(more) {
  const shortcuts = [...everywhere, ...more];
  byId("help").onclick = () =>
    openDialog(
      "Keys",
      h(
        "dl",
        { class: "keys" },
        shortcuts.map(([keys, meaning]) =>
          h(
            "div",
            {},
            h(
              "dt",
              {},
              keys.split(" ").map((key) => h("kbd", {}, key)),
            ),
            h("dd", {}, meaning),
          ),
        ),
      ),
      h("form", { method: "dialog" }, h("footer", {}, h("button", {}, "Close"))),
    );

  let previous = "";
  addEventListener("keydown", (event) => {
    const target = /** @type {HTMLElement} */ (event.target);
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog")) return;
    if (target.matches("input, textarea, select")) return event.key === "Escape" && target.blur();
    if (event.key === "Enter" && !target.matches("[data-row]")) return;
    const found =
      shortcuts.find(([keys]) => keys === `${previous} ${event.key}`) ??
      shortcuts.find(([keys]) => keys === event.key);
    previous = found ? "" : event.key;
    if (!found) return;
    event.preventDefault();
    found[2]();
  });
}

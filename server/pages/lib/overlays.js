// What lies over a view: toasts and dialogs.

import { byId, h } from "./dom.js";

const toastTime = 6000;

/** @type {(tone: Tone, text: string) => void} */
export function toast(tone, text) {
  /** @type {HTMLElement} */
  const shown = h(
    "div",
    { class: `toast ${tone}` },
    h("span", {}, text),
    h("button", { class: "quiet", "aria-label": "Dismiss", onclick: () => shown.remove() }, "×"),
  );
  byId("toasts").append(shown);
  if (tone !== "bad") setTimeout(() => shown.remove(), toastTime);
}

/** @type {(title: string, ...content: Content[]) => HTMLDialogElement} */
export function openDialog(title, ...content) {
  const dialog = h("dialog", { "aria-label": title }, h("h2", {}, title), ...content);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

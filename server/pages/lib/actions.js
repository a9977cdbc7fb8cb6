// The operator's actions: their buttons, the questions that come first, and the word on how they went.

import { post, server } from "./api.js";
import { h } from "./dom.js";
import { openDialog, toast } from "./overlays.js";

/**
 * @typedef {object} Field
 * @property {string} name A parameter of the route, or "body".
 * @property {string} label
 * @property {"text" | "number" | "area" | "lines"} [kind] Each of the lines repeats the parameter.
 * @property {string[]} [choices] Suggested, and the first is filled in.
 * @property {string} [value]
 * @property {string} [hint]
 * @property {boolean} [required]
 */

/**
 * @typedef {object} Action
 * @property {string} label
 * @property {string} route
 * @property {Query} query
 * @property {string | ((answer: any) => string)} done What to say afterwards.
 * @property {string} [question] Has it asked first, under this title.
 * @property {string} [effect] Says what a yes would do.
 * @property {Field[]} [fields]
 * @property {(key: string) => Query} [once] Parameters by which the server knows a repeat of the request.
 * @property {"danger" | "primary"} [look]
 * @property {(query: Query) => string} [leadsTo] The address to go to afterwards.
 */

/** @type {(action: Action, given?: Query, body?: string) => Promise<void>} */
async function carryOut({ route, query, done, leadsTo }, given = {}, body = undefined) {
  const answer = await post(route, { ...query, ...given }, body);
  if (answer.accepted === false) toast("warn", "Nothing was changed, as the run's state does not allow it.");
  else if (answer.done === false) toast("warn", answer.message);
  else toast("good", typeof done === "string" ? done : done(answer));
  if (leadsTo) location.hash = leadsTo({ ...query, ...given });
  dispatchEvent(new Event("weir-change"));
}

/** @param {Field} field */
function fieldOf({ name, label, kind = "text", choices, value = choices?.[0], hint, required }) {
  const list = choices && `choices-${name}`;
  const control =
    kind === "area" || kind === "lines"
      ? h("textarea", { name, required, rows: kind === "area" ? 5 : 3, spellcheck: "false" }, value)
      : h("input", {
          name,
          required,
          value,
          list,
          type: kind,
          min: kind === "number" && 0,
          autocomplete: "off",
        });
  return h(
    "label",
    {},
    label,
    control,
    hint && h("small", {}, hint),
    choices &&
      h(
        "datalist",
        { id: list },
        choices.map((choice) => h("option", { value: choice })),
      ),
  );
}

/** Gives a random key for a request, and the same one for the same request. */
function repeatKeys() {
  /** @type {Map<string, string>} */
  const keys = new Map();
  return (/** @type {string} */ request) => {
    // Browsers offer randomUUID only over HTTPS and on loopback.
    keys.set(request, keys.get(request) ?? crypto.getRandomValues(new Uint32Array(4)).join("-"));
    return String(keys.get(request));
  };
}

/** A refusal is shown in the dialog, so that what was typed can be mended. @type {(action: Action, question: string) => void} */
function ask(action, question) {
  const { label, effect, fields = [], look, once } = action;
  const keyFor = repeatKeys();
  const refusal = h("p", { class: "bad tinted", role: "alert" });
  const no = h("button", { type: "button" }, "Go back");
  const yes = h("button", { class: look === "danger" ? "danger solid" : "primary" }, label);
  const form = h(
    "form",
    {},
    effect && h("p", {}, effect),
    fields.map(fieldOf),
    refusal,
    h("footer", {}, no, yes),
  );
  const dialog = openDialog(question, form);
  no.onclick = () => dialog.close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    const typed = new FormData(form);
    const { body, ...given } = Object.fromEntries(
      fields.map(({ name, kind }) => {
        const text = String(typed.get(name));
        return [name, kind === "lines" ? text.split(/\r?\n/).filter((line) => line.trim()) : text];
      }),
    );
    yes.disabled = no.disabled = true;
    try {
      await carryOut(
        action,
        { ...given, ...once?.(keyFor(JSON.stringify([body, given]))) },
        body ? String(body) : undefined,
      );
      dialog.close();
    } catch (error) {
      const { kind, message } = /** @type {import("./api.js").ApiError} */ (error);
      if (!dialog.open) return toast("bad", `${label}: ${message}`);
      const advice = once
        ? "Sending the same again is safe."
        : "See whether it was made before you send it again.";
      refusal.textContent = kind === "outcome_unknown" ? `The change may have been made. ${advice}` : message;
      yes.disabled = no.disabled = false;
    }
  };
}

/** Those that await their answer, so that a double click is one. @type {Set<string>} */
const pending = new Set();

/** Nothing, if the server is read-only. @param {Action} action */
export function button(action) {
  const key = JSON.stringify([action.route, action.query]);
  const onclick = async () => {
    if (action.question) return ask(action, action.question);
    if (pending.has(key)) return;
    pending.add(key);
    await carryOut(action).catch((error) => toast("bad", `${action.label}: ${error.message}`));
    pending.delete(key);
  };
  return (
    !server.read_only &&
    h("button", { type: "button", class: action.look, "data-key": key, onclick }, action.label)
  );
}

/**
 * For what ends or deletes something. It asks first, as in "Cancel order-7?".
 * @type {(label: string, subject: string, action: Omit<Action, "label"> & {effect: string}) => Content}
 */
export const dangerButton = (label, subject, action) =>
  button({ label, look: "danger", question: `${label} ${subject}?`, ...action });

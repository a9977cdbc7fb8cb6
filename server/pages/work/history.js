// The history of a run or a flow.

import { section } from "../lib/blocks.js";
import { number, preciseTime, words } from "../lib/format.js";
import { pager, table } from "../lib/lists.js";
import { currentRoute } from "../lib/route.js";
import { dot, toneOf } from "../lib/states.js";
import { excerpt, json, muted, time } from "../lib/text.js";

const historyPage = 50;

/** Of a run or a flow, newest first. @type {(entries: Entry[], subject: string) => HTMLElement} */
export function history(entries, subject) {
  const before = Number(currentRoute().params.page) || Infinity;
  const older = entries.filter((entry) => entry.number < before);
  const shown = older.slice(-historyPage).reverse();
  return section(
    "History",
    [
      table(shown, (entry) => entry.number, "Nothing has happened yet.", [
        ["#", (entry) => muted(entry.number), "number"],
        ["When", (entry) => time(entry.time)],
        ["Time", (entry) => muted(preciseTime(entry.time)), "number"],
        ["Event", ({ event }) => dot(toneOf(event.slice(event.indexOf("-") + 1)), words(event))],
        [subject, (entry) => excerpt(entry.task ?? entry.execution), "name"],
        ["Attempt", (entry) => entry.attempt || "", "number"],
        ["Detail", (entry) => [excerpt(entry.detail), entry.payload != null && json(entry.payload)], "wide"],
      ]),
      pager(older.length > historyPage ? String(shown[historyPage - 1].number) : ""),
    ],
    entries[0]?.number > 1 && muted(`The first ${number(entries[0].number - 1)} entries have been dropped`),
  );
}

// The schedules, with their next and last runs.

import { dangerButton } from "../lib/actions.js";
import { get } from "../lib/api.js";
import { heading, section } from "../lib/blocks.js";
import { h } from "../lib/dom.js";
import { duration } from "../lib/format.js";
import { table } from "../lib/lists.js";
import { places } from "../lib/route.js";
import { badge } from "../lib/states.js";
import { excerpt, muted, nameLink, row, time } from "../lib/text.js";
import { isOverdue } from "../work/health.js";

/** @param {Schedule} schedule */
const forget = ({ name }) =>
  dangerButton("Forget", name, {
    route: "schedule/forget",
    query: { name },
    done: `Forgot ${name}.`,
    effect: "Its record is erased, with the times that it has missed. Do this if the code no longer has it.",
  });

/** @type {Page} */
export async function schedules() {
  const all = await get("schedules");
  const list = table(all.schedules, ({ name }) => name, "No process has set a schedule.", [
    ["Schedule", ({ name }) => excerpt(name), "name"],
    [
      "Rule",
      ({ rule }) =>
        h(
          "code",
          {},
          rule.replace(/(?<=^every )(\d+) ms$/, (_, length) => duration(length / 1000)),
        ),
    ],
    ["Starts", ({ kind, target }) => nameLink(places[kind](target), target), "name"],
    ["Next", (schedule) => row(time(schedule.next_due), isOverdue(schedule) && badge("overdue"))],
    ["Last", ({ last_due }) => time(last_due) || muted("never")],
    [
      "Last run",
      ({ kind, target, last_id }) => last_id && nameLink(places[kind](target, last_id), last_id),
      "wide",
    ],
    ["", (schedule) => isOverdue(schedule) && forget(schedule), "actions"],
  ]);
  return { title: "Schedules", body: [heading({ title: "Schedules" }), section("All schedules", list)] };
}

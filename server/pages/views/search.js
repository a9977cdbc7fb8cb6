// What a search has found.

import { get } from "../lib/api.js";
import { heading, section } from "../lib/blocks.js";
import { words } from "../lib/format.js";
import { table } from "../lib/lists.js";
import { places } from "../lib/route.js";
import { badge } from "../lib/states.js";
import { excerpt, nameLink } from "../lib/text.js";

/** @type {Page} */
export async function search({ q }) {
  const { results } = await get("search", { q });
  const found = table(
    results,
    ({ kind, name, id }) => JSON.stringify([kind, name, id]),
    "Nothing has that id, and no name contains it.",
    [
      ["Found", ({ kind, name, id }) => nameLink(places[kind](name, id), id || name), "name"],
      ["Kind", ({ kind }) => words(kind)],
      ["Of", ({ name, id }) => id && excerpt(name), "name"],
      ["State", ({ state }) => state && badge(state), "wide"],
    ],
  );
  const note = "An id must match in full. A part of a name is enough.";
  return {
    title: `Search: ${q}`,
    body: [heading({ title: `Search: ${q}`, note }), section("Results", found)],
  };
}

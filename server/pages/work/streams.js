// Follows a flow's stream.

import { get } from "../lib/api.js";
import { section } from "../lib/blocks.js";
import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { dot } from "../lib/states.js";
import { muted, tail } from "../lib/text.js";

const most = { entries: 200, pages: 20 };

/** Reads on from where the last refresh ended. @type {(flow: Flow, stream: string, memory: Map<string, any>) => Promise<Content>} */
export async function streamSection({ type, id, run_id, ended }, stream, memory) {
  const key = `${run_id} ${stream}`;
  /** @type {{after: string, count: number, values: unknown[]}} */
  let seen = memory.get(key) ?? { after: "", count: 0, values: [] };
  let page = 0;
  for (; page < most.pages; ++page) {
    const { values, next } = await get("flow/stream", { type, id, stream, after: seen.after });
    if (values.length === 0) break;
    seen = {
      after: next,
      count: seen.count + values.length,
      values: [...seen.values, ...values].slice(-most.entries),
    };
  }
  memory.set(key, seen);
  const first = seen.count - seen.values.length;
  const lines = seen.values.map((value, at) =>
    h(
      "div",
      { "data-key": first + at },
      (typeof value === "string" ? value : JSON.stringify(value)).slice(0, 2000),
    ),
  );
  return (
    lines.length > 0 &&
    section(`Stream: ${stream}`, tail(lines), [
      first > 0 && muted(`${most.entries} of ${number(seen.count)} entries`),
      page === most.pages ? dot("warn", "catching up") : !ended && dot("good", "following"),
    ])
  );
}

// One processor: its segments and its dead letters.

import { button, dangerButton } from "../lib/actions.js";
import { get } from "../lib/api.js";
import { facts, heading, notice, section } from "../lib/blocks.js";
import { counted, distance, duration, number } from "../lib/format.js";
import { table } from "../lib/lists.js";
import { address, places, varied } from "../lib/route.js";
import { badge } from "../lib/states.js";
import { block, excerpt, figure, link, meter, muted, nameLink, payloadText, row, time } from "../lib/text.js";
import { parkedIn } from "../work/health.js";
import { segmentState, worstState } from "./processors.js";

const mostNotices = 3;

/** @param {Processor} processor */
function segmentTable({ name, segments, lag: worstLag }) {
  const masks = new Map(segments.map(({ id, mask }) => [id, mask]));
  /** @param {Segment} segment */
  const actionsOf = ({ id, mask, owner }) => {
    const query = { processor: name, segment: id };
    const sibling = id ^ ((mask + 1) / 2);
    return [
      owner &&
        button({ label: "Release", route: "processor/release", query, done: `Released segment ${id}.` }),
      mask > 0 &&
        masks.get(sibling) === mask &&
        button({
          label: "Merge",
          route: "processor/merge",
          query,
          done: `Merged segments ${id} and ${sibling}.`,
        }),
      button({ label: "Split", route: "processor/split", query, done: `Split segment ${id}.` }),
    ];
  };
  /** @param {Segment} segment */
  const noteOn = ({ failures, error, retry_at, replay_until }) =>
    failures > 0
      ? excerpt(`${retry_at ? `Next try ${distance(retry_at)}: ` : ""}${error}`, "bad tinted")
      : replay_until !== undefined && `Replaying up to ${number(replay_until)}`;
  return table(segments, ({ id }) => id, "", [
    ["Segment", ({ id, mask }) => [id, muted(` of ${number(mask + 1)}`)]],
    ["State", (segment) => badge(segmentState(segment))],
    ["Owner", ({ owner }) => (owner ? excerpt(owner) : muted("nobody")), "name"],
    ["Position", ({ position }) => number(position), "number"],
    [
      "Lag",
      ({ lag, failures }) => row(figure(lag), meter(lag / worstLag, failures ? "bad" : "warn")),
      "number",
    ],
    ["Oldest", ({ lag, lag_age }) => lag > 0 && duration(lag_age), "number"],
    ["Parked", ({ parked }) => figure(parked, "warn"), "number"],
    ["Note", noteOn, "wide"],
    ["", actionsOf, "actions"],
  ]);
}

/** @type {(processor: string, letters: Letter[], chosen: string | undefined) => HTMLElement} */
function letterSection(processor, letters, chosen) {
  /** @param {Letter} letter */
  const actionsOf = ({ key, event: { position } }) => [
    button({
      label: "Retry",
      route: "processor/retry",
      query: { processor, key },
      done: `Handled the letters of ${key}.`,
    }),
    dangerButton("Discard", "this letter", {
      route: "processor/discard",
      query: { processor, key, position },
      done: "Discarded the letter.",
      effect: `${processor} will never handle event ${position}, of ${key}.`,
    }),
  ];
  return section(
    "Dead letters",
    table(letters, ({ event }) => event.position, "No event is parked.", [
      ["Key", ({ key }) => nameLink(varied({ key }), key), "name"],
      ["Position", ({ event }) => number(event.position), "number"],
      ["Payload", ({ event }) => excerpt(payloadText(event), "code"), "half"],
      [
        "Cause",
        ({ cause }) => (cause === undefined ? muted("behind an earlier letter") : excerpt(cause)),
        "half",
      ],
      ["Last tried", ({ last_tried }) => time(last_tried)],
      ["", actionsOf, "actions"],
    ]),
    chosen
      ? link(varied({ key: undefined }), "Show every key")
      : letters.length > 0 && muted("The first of each key"),
  );
}

/** @type {Page} */
export async function processor({ processor: name, key }) {
  const [report, { letters }] = await Promise.all([
    get("processor", { processor: name }),
    get("processor/letters", { processor: name, key }),
  ]);
  const scale = button({
    label: "Scale",
    route: "processor/scale",
    query: { processor: name },
    question: `Scale ${name}`,
    done: `Scaled ${name}.`,
    effect: "The largest segments are split, or the smallest are merged.",
    fields: [
      {
        name: "segments",
        label: "Segments",
        kind: "number",
        value: String(report.segments.length),
        required: true,
      },
    ],
  });
  const body = [
    heading({
      title: name,
      trail: [["Processors", address("processors")]],
      state: worstState(report),
      actions: scale,
    }),
    report.instances.length === 0 &&
      notice(report.lag > 0 ? "bad" : "idle", "No process runs this processor."),
    report.segments
      .filter(({ failures }) => failures > 0)
      .slice(0, mostNotices)
      .map(({ id, failures, error }) =>
        notice(
          "bad",
          `Segment ${id} is failing`,
          block(error),
          muted(`${counted(failures, "failure")} in a row. Its later events wait.`),
        ),
      ),
    report.refusals > 0 &&
      notice(
        "warn",
        "Receivers have refused its effects",
        block(`${number(report.refusals)} in all. The last: ${report.last_refusal}`),
      ),
    facts({
      Log: link(places.log(report.log), report.log),
      "Last position": number(report.end),
      Lag: counted(report.lag, "event"),
      Parked: figure(parkedIn(report), "warn"),
      Instances: report.instances.join(", "),
      Waiting: report.pending_changes > 0 && counted(report.pending_changes, "change"),
    }),
    (letters.length > 0 || key) && letterSection(name, letters, key),
    section("Segments", segmentTable(report)),
  ];
  return { title: name, body };
}

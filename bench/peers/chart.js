// chart.js HEADLINE.JSON
// Draws the headline figures as SVG: a panel for each workload, with bars from zero and the spread as a line.

import { readFileSync } from "node:fs";

import { median, show } from "./harness.js";

/**
 * @typedef {object} Result
 * @property {string} title
 * @property {boolean} [charted]
 * @property {number[]} redis
 * @property {number[]} sqlite
 * @property {{name: string, samples: number[]}[]} beside
 */

const panel = { width: 430, height: 150, label: 125, bar: 195 };
const colours = { weir: "#1f6feb", peer: "#8c959f", bare: "#d8dee4" };

/** @param {Result} result @param {number} place */
function drawPanel({ title, redis, sqlite, beside }, place) {
  const bars = [
    { name: "Weir on Redis", samples: redis, colour: colours.weir },
    { name: "Weir on SQLite", samples: sqlite, colour: colours.weir },
    ...beside.map((bar) => ({ ...bar, colour: bar.name === "bare limit" ? colours.bare : colours.peer })),
  ].filter(({ samples }) => samples.length > 0);
  const longest = Math.max(...bars.flatMap(({ samples }) => samples));
  /** @param {number} value */
  const x = (value) => Math.round(panel.label + (panel.bar * value) / longest);
  const shapes = bars.map(({ name, samples, colour }, at) => {
    const y = 32 + 21 * at;
    const most = x(Math.max(...samples));
    return `<text x="${panel.label - 8}" y="${y + 12}" text-anchor="end">${name}</text>
<path d="M${panel.label} ${y}H${Math.max(x(median(samples)), panel.label + 1)}v16H${panel.label}z" fill="${colour}"/>
<path d="M${x(Math.min(...samples))} ${y + 8}H${most}" stroke="#1f2328"/>
<text x="${most + 6}" y="${y + 12}">${show(median(samples))}</text>`;
  });
  return `<g transform="translate(${panel.width * (place % 2)} ${panel.height * Math.floor(place / 2)})">
<text x="12" y="22" font-weight="bold">${title.replaceAll("`", "")}</text>
${shapes.join("\n")}
</g>`;
}

/** @param {Result[]} results */
export function chart(results) {
  const panels = results.filter(({ charted }) => charted).map(drawPanel);
  const box = `0 0 ${2 * panel.width} ${panel.height * Math.ceil(panels.length / 2)}`;
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="${box}" font-family="sans-serif" font-size="13" fill="#1f2328">
<title>Weir beside its peers and the bare limits</title>
<rect width="100%" height="100%" fill="white"/>
${panels.join("\n")}
</svg>
`;
}

if (import.meta.main) {
  process.stdout.write(chart(JSON.parse(readFileSync(process.argv[2], "utf8"))));
}

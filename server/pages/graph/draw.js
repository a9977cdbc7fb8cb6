// Draws a graph: its nodes as HTML, over its links in SVG.

import { empty } from "../lib/blocks.js";
import { byId, h, svg } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { layOut } from "./layout.js";

/** @typedef {import("./layout.js").Box} Box */
/** @typedef {import("./layout.js").Size & {element: HTMLElement}} GraphNode */
/** @typedef {import("./layout.js").Link & {look: string, label?: string}} GraphLink `look` holds CSS classes. */

const mostNodes = 300;
const mostLinks = 1000;
/** A graph shrinks so far to fit, and then scrolls. */
const leastZoom = 0.7;
/** What the view and the graph keep free at their sides. */
const margins = 110;
const arrow = 7;
/** How far below the nodes a link runs back. */
const loopDepth = 28;

/** @type {(way: Box[]) => boolean} */
const runsBack = (way) => way[way.length - 1].x <= way[0].x;

/** @type {(link: GraphLink, way: Box[], floor: number) => SVGElement} */
function drawLink(link, way, floor) {
  const [from, to] = [way[0], way[way.length - 1]];
  let [x, y] = [from.x + from.width, from.y];
  let path = `M${x} ${y}`;
  if (runsBack(way)) {
    path += `h10V${floor}H${to.x - 2 * arrow}V${to.y}h${arrow}`;
  } else {
    for (const box of way.slice(1)) {
      const end = box === to ? box.x - arrow : box.x;
      path += `C${(x + end) / 2} ${y} ${(x + end) / 2} ${box.y} ${end} ${box.y}`;
      [x, y] = [box.x + box.width, box.y];
      if (box !== to) path += `H${x}`;
    }
  }
  const [labelX, labelY] = runsBack(way) ? [from.x + from.width, floor] : [way[1].x - arrow - 2, way[1].y];
  return svg(
    "g",
    { class: `link ${link.look}` },
    svg("path", { d: path }),
    svg("path", { class: "head", d: `M${to.x} ${to.y}l-${arrow} -4v8z` }),
    link.label &&
      svg("text", { x: labelX, y: labelY + (way[1].y > from.y && !runsBack(way) ? 16 : -7) }, link.label),
  );
}

/** @type {(nodes: GraphNode[], links: GraphLink[], columnGap: number) => HTMLElement} */
export function drawGraph(nodes, links, columnGap) {
  if (nodes.length > mostNodes || links.length > mostLinks)
    return empty(
      `With ${number(nodes.length)} parts and ${number(links.length)} links, this is too large to draw.`,
    );
  const { boxes, ways, width, height } = layOut(nodes, links, columnGap);
  const fullHeight = height + (ways.some(runsBack) ? loopDepth : 0);
  const zoom = Math.min(1, Math.max(leastZoom, (byId("view").clientWidth - margins) / width));
  boxes.forEach((box, at) => {
    const { element, id } = nodes[at];
    element.dataset.key = id;
    element.style.cssText = `left:${box.x}px;top:${box.y - box.height / 2}px;width:${box.width}px;height:${box.height}px`;
  });
  return h(
    "div",
    { class: "graph", tabindex: 0, role: "group", "aria-label": "Graph" },
    h(
      "div",
      { style: `width:${width}px;height:${fullHeight}px;zoom:${zoom}` },
      svg(
        "svg",
        { width, height: fullHeight, "aria-hidden": "true" },
        links.map((link, at) => drawLink(link, ways[at], fullHeight)),
      ),
      nodes.map((node) => node.element),
    ),
  );
}

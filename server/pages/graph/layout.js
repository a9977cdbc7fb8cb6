// Lays a directed graph out in columns, from left to right.

/** @typedef {{id: string, width: number, height: number}} Size */
/** @typedef {Size & {x: number, y: number}} Box `y` is that of its middle. */
/** @typedef {{from: string, to: string}} Link */
/** @typedef {Box & {column: number, before: Slot[], after: Slot[]}} Slot A node, or where a link crosses a column. */

const rowGap = 20;
/** @type {(values: number[]) => number} */
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

/**
 * Each node's column: the length of the longest way to it, not counting the links that close a loop.
 * @param {Size[]} nodes
 * @param {Link[]} links
 */
function columnsOf(nodes, links) {
  const leaving = Map.groupBy(links, (link) => link.from);
  const seen = new Set();
  /** @type {string[]} */
  const order = [];
  /** @param {string} id */
  const visit = (id) => {
    if (seen.has(id)) return;
    seen.add(id);
    for (const link of leaving.get(id) ?? []) visit(link.to);
    order.unshift(id);
  };
  for (const node of nodes) visit(node.id);

  const columns = new Map(order.map((id) => [id, 0]));
  const done = new Set();
  for (const id of order) {
    done.add(id);
    for (const { to } of leaving.get(id) ?? []) {
      if (!done.has(to)) columns.set(to, Math.max(columns.get(to) ?? 0, (columns.get(id) ?? 0) + 1));
    }
  }
  return columns;
}

/**
 * Puts each slot of a column as near to its neighbours on one side as the others leave room for.
 * @param {Slot[]} column
 * @param {"before" | "after"} side
 */
function align(column, side) {
  const wishes = column.map((slot) => ({
    slot,
    y: slot[side].length ? mean(slot[side].map(({ y }) => y)) : slot.y,
  }));
  wishes.sort((a, b) => a.y - b.y);
  let floor = -Infinity;
  for (const { slot, y } of wishes) {
    slot.y = Math.max(y, floor + slot.height / 2);
    floor = slot.y + slot.height / 2 + rowGap;
  }
  const drift = mean(wishes.map(({ slot, y }) => slot.y - y));
  for (const slot of column) slot.y -= drift;
}

/**
 * @param {Size[]} nodes
 * @param {Link[]} links Between those nodes.
 * @param {number} columnGap
 * @returns {{boxes: Box[], ways: Box[][], width: number, height: number}} A box for each node, and for each link
 *   the boxes that it passes, its ends included.
 */
export function layOut(nodes, links, columnGap) {
  const columnOf = columnsOf(nodes, links);
  /** @type {Slot[][]} */
  const columns = [];
  /** @type {(size: Size, column: number) => Slot} */
  const addSlot = ({ id, width, height }, column) => {
    const slot = { id, width, height, column, x: 0, y: 0, before: [], after: [] };
    (columns[column] ??= []).push(slot);
    return slot;
  };
  const slots = new Map(nodes.map((node) => [node.id, addSlot(node, columnOf.get(node.id) ?? 0)]));
  const ways = links.map((link) => {
    const [from, to] = /** @type {Slot[]} */ ([slots.get(link.from), slots.get(link.to)]);
    if (to.column <= from.column) return [from, to];
    const way = [from];
    while (from.column + way.length < to.column)
      way.push(addSlot({ id: "", width: 0, height: 0 }, from.column + way.length));
    way.push(to);
    for (let at = 1; at < way.length; ++at) {
      way[at].before.push(way[at - 1]);
      way[at - 1].after.push(way[at]);
    }
    return way;
  });

  for (const column of columns) align(column, "before");
  for (const column of columns.toReversed()) align(column, "after");
  for (const column of columns) align(column, "before");

  const all = columns.flat();
  const top = all.reduce((least, slot) => Math.min(least, slot.y - slot.height / 2), Infinity);
  let x = 0;
  for (const column of columns) {
    const width = Math.max(...column.map((slot) => slot.width));
    for (const slot of column) Object.assign(slot, { x, y: slot.y - top, width: slot.width || width });
    x += width + columnGap;
  }
  const height = all.reduce((most, slot) => Math.max(most, slot.y + slot.height / 2), 0);
  return { boxes: [...slots.values()], ways, width: x - columnGap, height };
}

// A job's elements as one flat graph, with the path that an execution took through it.

/**
 * @typedef {object} Place
 * @property {string} id
 * @property {"step" | "decision" | "split" | "join" | "ending"} kind
 * @property {string} label
 */
/** @typedef {{from: string, to: string, on?: string, owner?: JobElement}} Way `owner` is left by it. */

/** Whether an exit status fits a pattern with `*` and `?`. @type {(pattern: string, text: string) => boolean} */
function fits(pattern, text) {
  const letters = [...text];
  // Which beginnings of the text, by length, fit the pattern so far.
  let fitting = [true, ...letters.map(() => false)];
  for (const sign of pattern) {
    const shortest = fitting.indexOf(true);
    fitting = fitting.map((_, length) =>
      sign === "*"
        ? shortest >= 0 && length >= shortest
        : length > 0 && fitting[length - 1] && (sign === "?" || sign === letters[length - 1]),
    );
  }
  return fitting[letters.length];
}

/** A flow is replaced by its elements, and a split by a fork and a join round its flows. @param {JobElement[]} elements */
export function flatten(elements) {
  const named = new Map(elements.map((element) => [element.id, element]));
  const children = Map.groupBy(elements, (element) => element.parent);
  const within = (/** @type {JobElement} */ element) => children.get(element.id) ?? [];
  const isFlow = (/** @type {JobElement} */ element) => element.kind === "flow" && within(element).length > 0;
  const canEndFlow = (/** @type {JobElement} */ element) =>
    !element.next && !element.transitions.some(({ on }) => on === "*");
  /** @type {(element: JobElement) => string} */
  const entrance = (element) => (isFlow(element) ? entrance(within(element)[0]) : `at ${element.id}`);
  /** @type {(element: JobElement) => string[]} */
  const exits = (element) =>
    isFlow(element)
      ? within(element).filter(canEndFlow).flatMap(exits)
      : [`${element.kind === "split" ? "after" : "at"} ${element.id}`];

  /** @type {Place[]} */
  const places = [];
  /** @type {Way[]} */
  const ways = [];
  for (const element of elements) {
    const { id, kind, next, transitions } = element;
    if (!isFlow(element))
      places.push({
        id: `at ${id}`,
        kind: kind === "decision" || kind === "split" ? kind : "step",
        label: id,
      });
    if (kind === "split") {
      places.push({ id: `after ${id}`, kind: "join", label: id });
      for (const flow of within(element))
        ways.push(
          { from: `at ${id}`, to: entrance(flow) },
          ...exits(flow).map((from) => ({ from, to: `after ${id}` })),
        );
    }
    [...transitions, ...(next ? [{ kind: "next", on: undefined, to: next }] : [])].forEach(
      (transition, at) => {
        const target = transition.kind === "next" && named.get(transition.to);
        const to = target ? entrance(target) : `ending ${at} ${id}`;
        if (!target)
          places.push({
            id: to,
            kind: "ending",
            label: transition.kind === "next" ? transition.to : transition.kind,
          });
        ways.push(...exits(element).map((from) => ({ from, to, on: transition.on, owner: element })));
      },
    );
  }
  return { places, ways };
}

/**
 * Follows the ways from the job's beginning, and from each step that ran, as the exit statuses direct.
 * @param {{places: Place[], ways: Way[]}} graph
 * @param {Map<string, {exit?: string, failed?: boolean}>} visits By element: those that have no `exit` have not ended.
 */
export function pathTaken({ places, ways }, visits) {
  const leaving = Map.groupBy(ways, ({ from }) => from);
  const entering = Map.groupBy(ways, ({ to }) => to);
  const byId = new Map(places.map((place) => [place.id, place]));
  /** @type {Set<Way>} */
  const taken = new Set();
  const reached = new Set(
    places
      .filter(({ id, kind, label }) => id === `at ${label}` && kind !== "split" && visits.has(label))
      .map(({ id }) => id),
  );
  if (reached.size > 0) reached.add(places[0].id);

  /** @param {Place} place */
  function chosenAt({ id, kind, label }) {
    const onward = leaving.get(id) ?? [];
    if (kind === "split" || kind === "join") return onward;
    const { exit, failed } = visits.get(label) ?? {};
    if (exit === undefined) return [];
    // An element's own ways come before those of the flow round it.
    const ordered = onward.toSorted((a, b) => Number(b.owner?.id === label) - Number(a.owner?.id === label));
    return ordered
      .filter(({ on, owner }) => (on === undefined ? !failed || !owner : fits(on, exit)))
      .slice(0, 1);
  }
  /** A join is passed only when its branches have all ended, and none in failure. @param {string} id */
  const canPass = (id) =>
    (entering.get(id) ?? []).every((way) => {
      const visit = visits.get(byId.get(way.from)?.label ?? "");
      return !visit || (visit.exit !== undefined && !visit.failed);
    });

  for (const id of reached) {
    const place = /** @type {Place} */ (byId.get(id));
    if (place.kind === "join" && !canPass(id)) continue;
    for (const way of chosenAt(place)) {
      taken.add(way);
      reached.add(way.to);
    }
  }
  return { reached, taken };
}

// All that a view shows is named by its address, as in "#/flow?type=order&id=7", so every view can be shared.

/** Leaves out what is undefined or empty. @param {Query} query */
export function queryString(query) {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values ?? ""].flat().map((value) => [name, String(value)]),
  );
  const given = pairs.filter(([, value]) => value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

/** @type {(page: string, query?: Query) => string} */
export const address = (page, query = {}) => `#/${page}${queryString(query)}`;

/** @returns {{page: string, params: Texts}} */
export function currentRoute() {
  const [, page = "", query] = /^#\/([^?]*)(.*)$/s.exec(location.hash) ?? [];
  return { page, params: Object.fromEntries(new URLSearchParams(query)) };
}

/** This view's address with some changes, and from its first page unless they name another. @param {Query} changes */
export function varied(changes) {
  const { page, params } = currentRoute();
  return address(page, { ...params, page: undefined, ...changes });
}

/** Changes the address to say what is already on show. @param {Query} changes */
export function amendAddress(changes) {
  const { page, params } = currentRoute();
  history.replaceState(null, "", address(page, { ...params, ...changes }));
}

/** Where each thing is shown, by the API's word for its kind. @type {Record<string, (name: string, id?: string) => string>} */
export const places = {
  flow: (type, id) => (id ? address("flow", { type, id }) : address("flows", { type })),
  run: (_, id) => (id ? address("run", { id }) : address("runs")),
  job: (name, id) => (id ? address("job", { id }) : address("jobs", { name })),
  message: (queue, id) => address("message", { queue, id }),
  queue: (queue) => address("queue", { queue }),
  log: (log) => address("log", { log }),
  processor: (processor) => address("processor", { processor }),
  schedule: () => address("schedules"),
};
Object.assign(places, { pipeline: places.run, flow_type: places.flow, job_name: places.job });

/** @param {Run} run */
export const placeOfRun = (run) => places[run.is_job ? "job" : "run"](run.pipeline, run.id);

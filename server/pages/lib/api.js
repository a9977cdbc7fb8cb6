// Calls the JSON API, by addresses that are relative so that it may be under any prefix.

import { noteServerTime } from "./format.js";
import { queryString } from "./route.js";

const tokenKey = `weir-token ${location.pathname}`;
const patience = { GET: 20_000, POST: 60_000 };

export class ApiError extends Error {
  /**
   * @param {string} kind One of the API's, or "server_down".
   * @param {string} message
   */
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}

/** What the server has said of itself. */
export const server = { version: "", store: "", read_only: true };

export const hasToken = () => sessionStorage.getItem(tokenKey) !== null;
/** Keeps it for as long as the tab is open. @param {string} token */
export const setToken = (token) => sessionStorage.setItem(tokenKey, token);

/** @type {(method: "GET" | "POST", route: string, query: Query, body?: string) => Promise<any>} */
async function call(method, route, query, body) {
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem(tokenKey)}` } : undefined;
  const signal = AbortSignal.timeout(patience[method]);
  let response, answer;
  try {
    response = await fetch(`api/${route}${queryString(query)}`, {
      method,
      headers,
      body,
      signal,
      cache: "no-store",
    });
    answer = await response.json();
  } catch {
    const cause = response
      ? `The answer, with status ${response.status}, was not Weir's.`
      : "No answer came.";
    if (method === "GET") throw new ApiError("server_down", cause);
    throw new ApiError("outcome_unknown", `${cause} The change may have been made.`);
  }
  if (answer.now) noteServerTime(answer.now);
  if (!response.ok)
    throw new ApiError(answer.error?.kind ?? "server_down", answer.error?.message ?? response.statusText);
  return answer;
}

/** @type {<Route extends keyof Answers>(route: Route, query?: Query) => Promise<Answers[Route]>} */
export const get = (route, query = {}) => call("GET", route, query);

/** @type {(route: string, query: Query, body?: string) => Promise<any>} */
export const post = (route, query, body) => call("POST", route, query, body);

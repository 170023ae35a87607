// All that decides what the page shows is in the address after #, so links and the back button work, also in a file.

/** @typedef {{page: string, id: string, params: URLSearchParams}} Route */
/** @typedef {Record<string, string | number | string[]>} Params An empty value is left out. */

/** @returns {Route} */
export function currentRoute() {
  const [, page = "", id = "", query = ""] = /^#\/([^/?]*)\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  const params = new URLSearchParams(query);
  try {
    return { page, id: decodeURIComponent(id), params };
  } catch {
    return { page, id, params };
  }
}

/**
 * Makes an address within the page. There are no links to anywhere else.
 * @param {string} page
 * @param {string} id
 * @param {Params} params
 */
export function address(page, id = "", params = {}) {
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries(params)) {
    for (const value of [values].flat()) if (value) query.append(name, String(value));
  }
  return `#/${page}${id && "/" + encodeURIComponent(id)}${query.size ? "?" + query : ""}`;
}

/**
 * The address of a route with some parameters changed.
 * @param {Route} route
 * @param {Params} changes
 */
export function changed(route, changes) {
  const kept = Object.fromEntries([...route.params.keys()].map((name) => [name, route.params.getAll(name)]));
  return address(route.page, route.id, { ...kept, ...changes });
}

/**
 * The address of a node's story, at the same moment as a route.
 * @param {Route} route
 * @param {string} id
 * @param {Params} params
 */
export function nodeAddress(route, id, params = {}) {
  return address("node", id, { at: route.params.get("at") ?? "", ...params });
}

/**
 * The address that a step of a story leads to, or none if it names a node that does not exist.
 * @param {Route} route
 * @param {import("./types.js").Brief} step
 */
export function stepAddress(route, step) {
  // What a run taught is in the memory and not in the log, so it has no place there.
  return step.kind === "fact" && step.origin.seq === 0 ? address("memo", step.id) : step.kind && nodeAddress(route, step.id);
}

/**
 * Goes to an address without a step for the back button.
 * @param {string} hash
 */
export function replaceAddress(hash) {
  location.replace(hash);
}

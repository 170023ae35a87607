// Answers from `foldlog view --serve`.

/** A poll is given up after this long, since its connection may be dead. */
const ANSWER_MS = 10_000;

/**
 * @param {string} question
 * @param {Record<string, string | number | boolean | string[]>} params
 */
function urlOf(question, params) {
  return `api/${question}?${new URLSearchParams(Object.entries(params).flatMap(([name, values]) => [values].flat().map((value) => [name, String(value)])))}`;
}

/** @returns {import("./types.js").Source} */
export function liveSource() {
  /** @type {Map<string, Promise<unknown>>} Answers about the current version. */
  const kept = new Map();
  let version = "";
  let searching = new AbortController();
  let lastTrack = Promise.resolve();

  /**
   * @param {string} url
   * @param {AbortSignal} [signal]
   */
  async function get(url, signal) {
    const response = await fetch(url, { signal }).catch(() => {
      throw new Error("The server does not answer.");
    });
    if (!response.ok) throw new Error(await response.text());
    const reply = await response.json();
    if (reply.error) throw new Error(reply.error);
    return reply.answer;
  }

  /**
   * @template T
   * @param {string} question
   * @param {Record<string, string | number | boolean | string[]>} params
   * @returns {Promise<T>}
   */
  function ask(question, params = {}) {
    const url = urlOf(question, params);
    if (kept.size > 200) kept.clear();
    const answer = kept.get(url) ?? get(url);
    kept.set(url, answer);
    answer.catch(() => kept.delete(url));
    return /** @type {Promise<T>} */ (answer);
  }

  return {
    live: true,
    async summary() {
      const summary = await get("api/summary", version ? AbortSignal.timeout(ANSWER_MS) : undefined);
      if (summary.version !== version) kept.clear();
      version = summary.version;
      return summary;
    },
    report: (period, limit) => ask("report", { period, limit }),
    list: (period, name, limit) => ask("list", { period, name, limit }),
    track(id) {
      // In a large log each takes a while, and together they would use up the browser's connections.
      const answer = lastTrack.then(() => /** @type {Promise<import("./types.js").Track>} */ (ask("track", { id })));
      lastTrack = answer.then(() => {}, () => {});
      return answer;
    },
    statuses: (kind) => ask("statuses", { kind }),
    lacking: (page, id) => ask("lacking", { page, id }),
    // The project changes without the log, so these are not kept.
    files: (q, limit) => get(urlOf("files", { q, limit })),
    blame: (path) => get(urlOf("blame", { path })),
    runs: (page) => ask("runs", { page }),
    story: (id, at) => ask("story", { id, at }),
    async crowd(id, at, { role, kind }, limit) {
      /** @type {import("./types.js").Members[]} */
      const [members] = await ask("crowd", { id, at, role, kind, limit });
      return members.steps;
    },
    search(query) {
      // A search may read every node, so one that further typing has overtaken is called off.
      searching.abort();
      searching = new AbortController();
      return get(urlOf("search", query), searching.signal);
    },
    content: (hash) => ask("content", { hash }),
    facets: () => ask("facets"),
    cards: (query) => ask("cards", query),
    memo: (name) => ask("memo", { name }),
  };
}

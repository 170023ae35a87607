// Answers from the pieces that `foldlog view` packed into the page.

/** @typedef {import("./types.js").Brief & {piece: number}} Indexed */
/**
 * @typedef {object} Exported
 * @property {string} id
 * @property {number} first
 * @property {number[]} marks
 * @property {{from: number, story: import("./types.js").Story}[]} versions Newest first.
 * @property {import("./types.js").Members[]} crowds
 */

/** @type {Map<string, Promise<unknown>>} */
const unpacked = new Map();

/** @param {string} name */
export function hasPiece(name) {
  return document.getElementById("piece-" + name) !== null;
}

/**
 * @template T
 * @param {string} name
 * @returns {Promise<T>}
 */
function piece(name) {
  if (!unpacked.has(name)) {
    const text = atob(document.getElementById("piece-" + name)?.textContent ?? "");
    const bytes = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
    unpacked.set(name, new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json());
  }
  return /** @type {Promise<T>} */ (unpacked.get(name));
}

/** @returns {Promise<import("./types.js").Summary>} */
function packedSummary() {
  return piece("summary");
}

/** @returns {Promise<(import("./types.js").MemoryCard & {piece: number})[]>} */
function packedCards() {
  return piece("cards");
}

/** @param {string} id */
async function exportedNode(id) {
  /** @type {Indexed[]} */
  const index = await piece("index");
  const entry = index.find((node) => node.id === id);
  if (!entry) {
    const partial = (await packedSummary()).left_out.length > 0;
    throw new Error(`This file has no node "${id}".${partial ? " It may have been left out; “foldlog view --serve” shows everything." : ""}`);
  }
  /** @type {Exported[]} */
  const nodes = await piece("stories-" + entry.piece);
  return /** @type {Exported} */ (nodes.find((node) => node.id === id));
}

/** @param {string} run */
async function stopOfRun(run) {
  if (!run) return (await packedSummary()).stops;
  for (let page = 0; hasPiece("runs-" + page); page++) {
    /** @type {import("./types.js").Run[]} */
    const runs = await piece("runs-" + page);
    const found = runs.find((row) => row.id === run);
    if (found) return found.stop;
  }
  throw new Error(`This file has no run "${run}".`);
}

/**
 * Makes a test for texts that hold every word of a query, in any letter case.
 * @param {string} query
 */
function matcher(query) {
  const wanted = query.toLowerCase().split(/\s+/);
  return (/** @type {string[]} */ texts) => {
    const text = texts.join(" ").toLowerCase();
    return wanted.every((word) => text.includes(word));
  };
}

/** @returns {import("./types.js").Source} */
export function fileSource() {
  return {
    live: false,
    summary: packedSummary,
    goals: () => piece("goals"),
    attention: () => piece("attention"),
    runs: async (page) => (hasPiece("runs-" + page) ? piece("runs-" + page) : null),
    async track(goal) {
      /** @type {import("./types.js").Track[]} */
      const tracks = await piece("tracks");
      const track = tracks.find((track) => track.goal === goal);
      if (!track) throw new Error("This file has the track record of the goals on its overview only.");
      return track;
    },
    async story(id, at) {
      const [{ first, marks, versions }, stop] = await Promise.all([exportedNode(id), stopOfRun(at)]);
      const story = versions.find((version) => version.from <= stop)?.story ?? null;
      return { first, marks, stop, story, leftOut: !story && stop >= first };
    },
    async crowd(id, at, { role, kind }, limit) {
      const [{ versions, crowds }, stop] = await Promise.all([exportedNode(id), stopOfRun(at)]);
      const members = crowds.find((crowd) => crowd.role === role && crowd.kind === kind);
      return members && stop >= versions[0].from ? members.steps.slice(0, limit) : null;
    },
    async search({ q, kind, status, limit }) {
      /** @type {Indexed[]} */
      const index = await piece("index");
      const matches = matcher(q);
      const items = index.filter((node) => (!kind || node.kind === kind) && (!status || node.status === status) &&
        matches([node.id, node.kind, node.status, node.title, ...node.facts ?? [], ...node.details ?? []]));
      return { items: items.slice(0, limit), more: items.length > limit };
    },
    content: async (hash) => (hasPiece("content-" + hash) ? piece("content-" + hash) : { text: "", note: "It was left out of this file." }),
    facets: () => piece("facets"),
    async cards({ q, kind, tag, entities, limit }) {
      const matches = matcher(q);
      const items = (await packedCards()).filter((card) => card.entity === entities && (!kind || card.kind === kind) && (!tag || card.tags?.includes(tag)) &&
        matches([card.name, card.title, card.text, ...card.tags ?? [], ...card.also ?? []]));
      return { items: items.slice(0, limit), total: items.length };
    },
    async memo(name) {
      const card = (await packedCards()).find((card) => card.name === name);
      if (!card) throw new Error(`This file has no live fact or entity "${name}".`);
      /** @type {import("./types.js").Memo[]} */
      const memos = await piece("memos-" + card.piece);
      return /** @type {import("./types.js").Memo} */ (memos.find((memo) => memo.name === name));
    },
  };
}

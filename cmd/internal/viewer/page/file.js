// Answers from the pieces that `foldlog view` packed into the page.
import { Concordance } from "./concordance.js";

/** @typedef {import("./types.js").Row & {piece: number, patch?: string}} Indexed */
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

/** @type {Map<string, Concordance>} */
const concordances = new Map();

/** @param {string} name */
async function concordanceOf(name) {
  const found = concordances.get(name) ?? new Concordance(await piece(name));
  concordances.set(name, found);
  return found;
}

/** @param {string} name */
async function packedMemo(name) {
  /** @type {Record<string, number>} */
  const places = await piece("memo-places");
  if (!Object.hasOwn(places, name)) throw new Error(`This file has no fact or entity "${name}".`);
  /** @type {(import("./types.js").Memo & {asked: string})[]} */
  const memos = await piece("memos-" + places[name]);
  return /** @type {import("./types.js").Memo} */ (memos.find((memo) => memo.asked === name));
}

/**
 * Lists the items that have a score, the best first.
 * @template T
 * @param {T[]} items
 * @param {Map<number, number>} scores By place in the items.
 */
function byScore(items, scores) {
  return [...scores].sort((a, b) => b[1] - a[1] || a[0] - b[0]).map(([place]) => items[place]);
}

/**
 * Ranks cards as recall does: by their words, and by any name of an entity that the query names.
 * @param {import("./types.js").MemoryCard[]} cards
 * @param {string} query
 */
async function recalled(cards, query) {
  const concordance = await concordanceOf("memo-words");
  const [scores, asked] = [concordance.find(query, cards.length), concordance.phrase(query)];
  for (const [place] of [...scores].filter(([place]) => cards[place].entity)) {
    const names = [cards[place].name, cards[place].title, ...cards[place].also ?? []];
    if (!names.some((name) => asked.includes(concordance.phrase(name)))) continue;
    for (const other of new Set(names.flatMap((name) => concordance.naming(name)))) scores.set(other, (scores.get(other) ?? 0) + 1);
  }
  return byScore(cards, scores);
}

function noProject() {
  return Promise.reject(new Error("A file holds no project’s code. “foldlog view --serve --project DIR” shows it."));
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
 * Makes a test for texts that have a word that starts with each word of a query, in any letter case.
 * @param {string} query
 */
function matcher(query) {
  const spaced = (/** @type {string} */ text) => " " + text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, " ").trim();
  const wanted = query.split(/\s+/).filter(Boolean).map((word) => (spaced(word) === " " || /[+#]$/.test(word) ? word : spaced(word)));
  return (/** @type {string[]} */ texts) => {
    const text = wanted.length > 0 ? spaced(texts.join(" ")) : "";
    return wanted.every((word) => text.includes(word));
  };
}

/** @returns {import("./types.js").Source} */
export function fileSource() {
  return {
    live: false,
    summary: packedSummary,
    report: (period) => piece("report-" + period),
    async list(period, name, limit) {
      /** @type {Record<string, import("./types.js").Listing>} */
      const lists = await piece("lists-" + period);
      return { items: lists[name].items.slice(0, limit), total: lists[name].total };
    },
    async statuses(kind) {
      /** @type {Indexed[]} */
      const index = await piece("index");
      const groups = Map.groupBy(index.filter((node) => node.status && (!kind || node.kind === kind)), (node) => node.status);
      return Object.fromEntries([...groups].map(([status, nodes]) => [status, nodes.length]));
    },
    async lacking(page, ids) {
      /** @type {Indexed[]} */
      const index = await piece("index");
      /** @type {Record<string, number>} */
      const places = await piece("memo-places");
      const held = new Set(page === "node" ? index.map((node) => node.id) : page === "memo" ? Object.keys(places) : []);
      return ids.filter((id) => !held.has(id));
    },
    files: noProject,
    blame: noProject,
    runs: async (page) => (hasPiece("runs-" + page) ? piece("runs-" + page) : null),
    async track(goal) {
      /** @type {import("./types.js").Track[]} */
      const tracks = await piece("tracks");
      const track = tracks.find((track) => track.goal === goal);
      if (!track) throw new Error("Its track record was left out of this file.");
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
      const headed = index.filter((node) => matches([node.id, node.kind, node.status, node.title, ...node.facts ?? [], ...node.details ?? []]));
      const ranked = q ? byScore(index, (await concordanceOf("node-words")).find(q, index.length)) : [];
      const patches = new Set(kind ? [] : ranked.map((node) => node.patch));
      const items = [...new Set([...headed, ...ranked, ...index.filter((node) => patches.has(node.id))])]
        .filter((node) => (!kind || node.kind === kind) && (!status || node.status === status));
      return { items: items.slice(0, limit), more: items.length > limit };
    },
    content: async (hash) => (hasPiece("content-" + hash) ? piece("content-" + hash) : { text: "", note: "It was left out of this file." }),
    facets: () => piece("facets"),
    async cards({ q, kind, tag, entities, review, limit }) {
      /** @type {import("./types.js").MemoryCard[]} */
      const cards = await piece("cards");
      const matches = matcher(q);
      const holding = cards.filter((card) => (card.entity || card.kind !== "relation") && matches([card.name, card.title, card.text, ...card.tags ?? [], ...card.also ?? []]));
      const items = [...new Set([...q ? await recalled(cards, q) : [], ...holding])].filter((card) =>
        card.entity === entities && (!kind || card.kind === kind) && (!tag || card.tags?.includes(tag)) && (!review || card.review?.length));
      return { items: items.slice(0, limit), total: items.length };
    },
    memo: packedMemo,
  };
}

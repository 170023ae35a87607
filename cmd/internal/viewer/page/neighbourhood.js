// Turns the relations around a fact or an entity into a diagram: what points to it on the left, what it points to on the right.
import { headlineOf } from "./memory.js";
import { address } from "./route.js";
import { words } from "./words.js";

/** @typedef {import("./diagram.js").Card} Card */
/** @typedef {import("./types.js").Memo} Memo */

const MOST_NEIGHBOURS = 60;

/**
 * @param {string} name
 * @param {string} label
 * @param {Memo | null} memo Null if the memory, or this file, has only the name.
 * @returns {Pick<Card, "key" | "node" | "noun" | "shift">}
 */
function memoCard(name, label, memo) {
  const origin = { event_id: "", ts_ms: 0, actor: { kind: "", id: "" }, run_id: "", seq: 0 };
  const node = {
    id: name, origin, title: memo ? headlineOf(memo)[0] : label, kind: memo ? (memo.entity ? "entity" : "fact") : "name", status: memo?.state ?? "",
  };
  return { key: "memo " + name, node, noun: memo?.kind ?? "name only", shift: 0 };
}

/**
 * @param {import("./types.js").Source} source
 * @param {Memo} root
 * @param {number} hops
 * @param {boolean} ended Whether to draw relations that have ended.
 * @returns {Promise<import("./diagram.js").Diagram>}
 */
export async function neighbourhood(source, root, hops, ended) {
  /** @type {Map<string, Card>} */
  const cards = new Map([[root.name, { ...memoCard(root.name, "", root), stage: 0, role: "", href: "" }]]);
  /** @type {Map<string, import("./diagram.js").Link>} */
  const links = new Map();
  let undrawn = 0;
  for (let hop = 0, edge = [root]; hop < hops; hop++) {
    const reached = [];
    for (const memo of edge) {
      const from = /** @type {Card} */ (cards.get(memo.name));
      undrawn += memo.more_links;
      for (const link of memo.links.filter((link) => (ended || link.status === "live") && !links.has(link.id))) {
        const name = link.reverse ? link.from : link.to;
        const role = link.reverse ? `${words(link.type)} ${from.stage ? "it" : "this"} ·` : words(link.type);
        if (!cards.has(name) && cards.size <= MOST_NEIGHBOURS) {
          const card = { ...memoCard(name, link.label, null), stage: from.stage + (Math.sign(from.stage) || (link.reverse ? -1 : 1)), role, href: "" };
          cards.set(name, card);
          reached.push(source.memo(name).then((found) => {
            Object.assign(card, memoCard(name, "", found), { href: address("memo", name) });
            return [{ ...found, name }];
          }, () => []));
        }
        const to = cards.get(name);
        if (to) links.set(link.id, { from, to, implied: link.status !== "live", arrow: link.reverse ? "from" : "to" });
        else undrawn++;
      }
    }
    edge = (await Promise.all(reached)).flat();
  }
  return { cards: [...cards.values()], links: [...links.values()], undrawn };
}

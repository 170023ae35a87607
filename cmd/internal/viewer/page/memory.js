// The memory as lists: facts by kind and tag, and entities by type.
import { h } from "./dom.js";
import { address, changed } from "./route.js";
import { box, chips, limitOf, showMore } from "./rows.js";
import { badge } from "./status.js";
import { count, number, ranked, when, words } from "./words.js";

/** @param {import("./types.js").Context} context */
export async function memoryPage(context) {
  const { route, source } = context;
  const [q, kind, tag, of] = ["q", "kind", "tag", "of"].map((name) => route.params.get(name) ?? "");
  const review = route.params.has("review");
  const facets = await source.facets();
  context.title = "Memory";
  if (facets.facts + facets.entities === 0) {
    return h("div", { class: "page" }, h("p", { class: "empty" },
      context.summary.at ? "A view of the past has no memory." : "There is no memory to show. “foldlog remember TEXT” stores a fact."));
  }
  const [facts, entities] = await Promise.all([false, true].map((entities) =>
    source.cards({ q, tag, entities, review, kind: (of === "entities") === entities ? kind : "", limit: limitOf(route) })));
  const showsEntities = of === "entities" || (!of && !kind && entities.total > 0 && (facts.total === 0 || entities.items[0].name.toLowerCase() === q.toLowerCase()));
  const { items, total } = showsEntities ? entities : facts;
  /** @type {(name: string, label: string, n: number) => HTMLElement} */
  const tab = (name, label, n) => h("a", {
    href: changed(route, { of: name, kind: "", limit: "" }), "aria-current": (name === "entities") === showsEntities && "true", "data-key": name,
  }, label, h("small", {}, number(n)));
  const tags = ranked(facets.tags);
  if (tag && !tags.some(([name]) => name === tag)) tags.unshift([tag, facts.total + entities.total]);
  const listed = { ...route, params: new URLSearchParams(route.params) };
  if (showsEntities) listed.params.set("of", "entities");
  return h("div", { class: "page memory" },
    h("div", { class: "facets" },
      h("div", { class: "switch" }, tab("facts", "Facts", facts.total), tab("entities", "Entities", entities.total)),
      (facets.review > 0 || review) && h("div", { class: "chips" },
        h("a", { class: "chip", href: changed(route, { review: review ? "" : 1, of: "", limit: "" }), "aria-current": review && "true", "data-key": "review" },
          "needs review", h("small", {}, number(facets.review)))),
      h("h2", {}, showsEntities ? "Type" : "Kind"), chips(listed, "kind", ranked(showsEntities ? facets.types : facets.kinds)),
      tags.length > 0 && [h("h2", {}, "Tag"), chips(route, "tag", tags)]),
    h("div", { class: "listed" },
      box(count(total, showsEntities ? "entity" : "fact") + (q && ` with “${q}”`), total > 1 && (q ? "best first" : "newest first"),
        h("div", { "data-arrows": "", "data-listed": "" }, items.map(memoryRow)), total === 0 && h("p", { class: "empty" }, "Nothing matches.")),
      total > items.length && showMore(route)));
}

/**
 * Parts a card into a headline and the rest. Without a title, its first sentence or clause serves.
 * @param {import("./types.js").MemoryCard} card
 */
export function headlineOf({ title, text }) {
  if (title) return [title, text];
  const [, first, rest] = /^(.{12,200}?)(?:\n+| — |(?<=[.!?]) +|$)(.*)$/s.exec(text) ?? [];
  return first ? [first, rest] : [text.slice(0, 120) + (text.length > 120 ? "…" : ""), text.length > 120 ? text : ""];
}

/** @param {import("./types.js").MemoryCard} card */
function memoryRow(card) {
  const [headline, rest] = headlineOf(card);
  return h("a", { class: "memo", href: address("memo", card.name), "data-key": "memo " + card.name },
    h("span", { class: "name" }, headline),
    h("span", { class: "tags" }, Boolean(card.review?.length) && badge("review", "needs review"),
      h("span", { class: `kind ${card.entity ? "is-entity" : "is-fact"}` }, words(card.kind)), card.ts_ms > 0 && h("time", {}, when(card.ts_ms))),
    rest && h("span", { class: "text" }, rest.slice(0, 400)),
    Boolean(card.tags?.length) && h("span", { class: "more" }, card.tags?.map((tag) => "#" + tag).join(" ")));
}

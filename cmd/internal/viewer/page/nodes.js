// The page that finds a node: search, and filters by kind and status.
import { h, later } from "./dom.js";
import { chips, limitOf, nodeRow, showMore } from "./rows.js";
import { count, ranked } from "./words.js";

/** @param {import("./types.js").Context} context */
export async function nodesPage(context) {
  const { route, source, summary } = context;
  const [q, kind, status] = ["q", "kind", "status"].map((name) => route.params.get(name) ?? "");
  const { items, more } = await source.search({ q, kind, status, limit: limitOf(route) });
  const statuses = later(context, source.statuses(kind).then((counts) => {
    const choices = ranked({ ...status && { [status]: 0 }, ...counts });
    return choices.length > 0 && chips(route, "status", choices, "kind");
  }));
  context.title = q || "Lineage";
  return h("div", { class: "page" },
    h("div", { class: "heading" },
      h("h1", {}, q ? `Nodes that match “${q}”` : "Pick a node to see its story"),
      h("p", {}, items.length > 0 && (more ? `The ${q ? "first" : "newest"} ${items.length}` : count(items.length, "node") + (q ? "" : ", newest first")))),
    h("div", { class: "choices" }, chips(route, "kind", ranked(summary.kinds)), statuses),
    h("div", { class: "box rows", "data-arrows": "", "data-listed": "" },
      items.map((node) => nodeRow(route, node)), items.length === 0 && h("p", { class: "empty" }, "No node matches.")),
    more && showMore(route));
}

// The page that finds a node: search, and filters by kind and status.
import { h } from "./dom.js";
import { changed } from "./route.js";
import { chips, limitOf, nodeRow, showMore } from "./rows.js";
import { knownStatuses } from "./status.js";
import { count, ranked } from "./words.js";

/** @param {import("./types.js").Context} context */
export async function nodesPage(context) {
  const { route, source, summary } = context;
  const [q, kind, status] = ["q", "kind", "status"].map((name) => route.params.get(name) ?? "");
  const { items, more } = await source.search({ q, kind, status, limit: limitOf(route) });
  const statuses = new Set([...knownStatuses(), status, ...items.map((node) => node.status)].filter(Boolean));
  const select = h("select", { "aria-label": "Status", "data-key": "status" },
    h("option", { value: "" }, "any status"), [...statuses].map((value) => h("option", { value, selected: value === status && "" }, value)));
  select.addEventListener("change", () => (location.hash = changed(route, { status: select.value, limit: "" })));
  context.title = q || "Lineage";
  return h("div", { class: "page" },
    h("div", { class: "heading" },
      h("h1", {}, q ? `Nodes that match “${q}”` : "Pick a node to see its story"),
      h("p", {}, items.length > 0 && (more ? `The ${q ? "first" : "newest"} ${items.length}` : count(items.length, "node") + (q ? "" : ", newest first")))),
    h("div", { class: "filters" }, chips(route, "kind", ranked(summary.kinds)), select),
    h("div", { class: "box rows", "data-arrows": "" },
      items.map((node) => nodeRow(route, node)), items.length === 0 && h("p", { class: "empty" }, "No node matches.")),
    more && showMore(route));
}

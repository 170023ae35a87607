// Lists of nodes, and the controls around lists.
import { h } from "./dom.js";
import { changed, nodeAddress } from "./route.js";
import { badge, kindLabel } from "./status.js";
import { nameOf, number, when } from "./words.js";

/**
 * @param {import("./route.js").Route} route
 * @param {import("./types.js").Row} node
 */
export function nodeRow(route, node) {
  const told = node.reason ? [node.reason] : (node.details ?? []).slice(node.title ? 0 : 1);
  const more = [...node.facts ?? [], node.status !== "Rejected" && node.by, ...told].filter(Boolean).join(" · ");
  return h("a", { class: "row", href: nodeAddress(route, node.id), "data-key": "row " + node.id },
    kindLabel(node.kind),
    h("span", { class: "what" }, h("span", { class: "name" }, nameOf(node)), h("span", { class: "more" }, more || node.id)),
    h("span", {}, badge(node.status)),
    h("time", {}, when(node.origin.ts_ms)));
}

/**
 * Links that each set one parameter, or clear it again.
 * @param {import("./route.js").Route} route
 * @param {string} param
 * @param {[value: string, count: number][]} choices The counts are of the whole, so another filter hides them.
 * @param {string} within A filter that the counts already keep to.
 */
export function chips(route, param, choices, within = "") {
  const counted = ["q", "kind", "status", "tag", "review"].every((name) => name === param || name === within || !route.params.get(name));
  const chosen = route.params.get(param) ?? "";
  /** @type {(value: string, ...label: import("./dom.js").Child[]) => HTMLElement} */
  const chip = (value, ...label) => h("a", {
    class: "chip", href: changed(route, { ...param === "kind" && { status: "" }, [param]: value === chosen ? "" : value, limit: "" }),
    "aria-current": value === chosen && "true", "data-key": `${param} ${value}`,
  }, ...label);
  return h("div", { class: "chips", role: "group", "aria-label": param },
    chip("", "any " + param), choices.map(([value, n]) => chip(value, value.replaceAll("_", " "), counted && h("small", {}, number(n)))));
}

const LIST_STEP = 50;

/** @param {import("./route.js").Route} route */
export function limitOf(route) {
  return Math.max(LIST_STEP, Math.floor(Number(route.params.get("limit"))) || 0);
}

/** @param {import("./route.js").Route} route */
export function showMore(route) {
  return h("a", { class: "button wide", href: changed(route, { limit: 2 * limitOf(route) }), "data-key": "more" }, "Show more");
}

/**
 * How many rows of one of a page's lists the address asks for, as in more=20+promoted.
 * @param {import("./route.js").Route} route
 * @param {string} list
 * @param {number} first
 */
export function shownOf(route, list, first) {
  return Math.max(first, parseInt(route.params.getAll("more").find((value) => value.replace(/^\d+ /, "") === list) ?? "") || 0);
}

/**
 * The way to the rest of one of a page's lists, if there is any.
 * @param {import("./route.js").Route} route
 * @param {string} list
 * @param {number} wanted
 * @param {number} shown
 * @param {number} total
 */
export function restOf(route, list, wanted, shown, total) {
  if (shown >= total) return false;
  if (shown < wanted) return h("p", { class: "line more" }, `${number(total - shown)} more are left out of this file; “foldlog view --serve” has them`);
  const others = route.params.getAll("more").filter((value) => value.replace(/^\d+ /, "") !== list);
  return h("a", { class: "line link", href: changed(route, { more: [...others, `${Math.max(20, 2 * shown)} ${list}`] }), "data-key": "more " + list },
    "Show more", h("small", {}, `${number(shown)} of ${number(total)}`));
}

/**
 * A titled box.
 * @param {string} title
 * @param {import("./dom.js").Child} aside
 * @param {import("./dom.js").Child[]} children
 */
export function box(title, aside, ...children) {
  return h("section", { class: "box" }, h("header", {}, h("h2", {}, title), h("div", { class: "aside" }, aside)), ...children);
}

// Lists of nodes, and the controls around lists.
import { h } from "./dom.js";
import { changed, nodeAddress } from "./route.js";
import { badge, kindLabel } from "./status.js";
import { nameOf, number, when } from "./words.js";

/**
 * @param {import("./route.js").Route} route
 * @param {import("./types.js").Brief} node
 */
export function nodeRow(route, node) {
  const more = [...node.facts ?? [], ...(node.details ?? []).slice(node.title ? 0 : 1)].join(" · ");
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
 */
export function chips(route, param, choices) {
  const counted = ["q", "kind", "status", "tag"].every((name) => name === param || !route.params.get(name));
  const chosen = route.params.get(param) ?? "";
  /** @type {(value: string, ...label: import("./dom.js").Child[]) => HTMLElement} */
  const chip = (value, ...label) => h("a", {
    class: "chip", href: changed(route, { [param]: value === chosen ? "" : value, limit: "" }),
    "aria-current": value === chosen && "true", "data-key": `${param} ${value}`,
  }, ...label);
  return h("div", { class: "chips", role: "group", "aria-label": param },
    chip("", "all"), choices.map(([value, n]) => chip(value, value.replaceAll("_", " "), counted && h("small", {}, number(n)))));
}

const LIST_STEP = 50;
const LIST_MOST = 2000;

/** @param {import("./route.js").Route} route */
export function limitOf(route) {
  return Math.min(LIST_MOST, Math.max(LIST_STEP, Math.floor(Number(route.params.get("limit"))) || 0));
}

/** @param {import("./route.js").Route} route */
export function showMore(route) {
  if (limitOf(route) === LIST_MOST) return h("p", { class: "empty" }, "There are more. Search or filter to reach them.");
  return h("a", { class: "button wide", href: changed(route, { limit: 2 * limitOf(route) }), "data-key": "more" }, "Show more");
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

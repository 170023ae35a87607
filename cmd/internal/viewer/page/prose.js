// A story in words, under its diagram, with the reasons that cards have no room for.
import { h } from "./dom.js";
import { nodeAddress, stepAddress } from "./route.js";
import { badge, kindLabel } from "./status.js";
import { count, nameOf, words } from "./words.js";

/**
 * @param {import("./route.js").Route} route
 * @param {import("./types.js").Story} story
 */
export function prose(route, story) {
  /** @type {string[]} */
  const said = [];
  /** Agents copy one reason into an eval, a decision and a failure; it is said once. */
  const once = (/** @type {string} */ text) => {
    const shorter = said.reduce((rest, earlier) => rest.replace(earlier, "(as above)"), text);
    if (shorter.length > 120 && said.length < 64) said.push(shorter.replace(/…$/, ""));
    return shorter;
  };
  /** @type {(branch: import("./types.js").Subtree) => HTMLElement} */
  const list = ({ steps, crowds }) => h("ul", {},
    (steps ?? []).map((step) => h("li", {},
      h("div", {},
        h("span", { class: "role" }, step.role, " ", kindLabel(step.kind)), " ",
        h(step.kind ? "a" : "span", { href: stepAddress(route, step) || null }, nameOf({ ...step, details: [] })), " ",
        badge(step.status), " ", h("span", { class: "more" }, step.facts?.join(", "))),
      (step.details ?? []).map((detail, i) => quote(once(detail), `${step.id} ${i}`)),
      Boolean(step.steps?.length) && list(step))),
    (crowds ?? []).map((crowd) => h("li", { class: "more" }, `and ${count(crowd.omitted, "older " + (words(crowd.kind) || "missing node"))}, behind the dashed card`)));
  return h("div", { class: "prose" },
    story.why.map((section) => h("section", {}, h("h2", {}, section.title, section.from && ` from ${section.from}`), list(section))),
    story.effects && h("section", {}, h("h2", {}, "Expected"), h("ul", {}, story.effects.map((effect) => h("li", {},
      h("div", {}, effect.expected, " ", badge(effect.verdict)),
      effect.shown && h("p", { class: "quote" }, effect.shown, " ", effect.eval && h("a", { href: nodeAddress(route, effect.eval) }, effect.eval)))))),
    story.why.length === 0 && h("p", { class: "empty" }, "Nothing is linked to it."));
}

/**
 * Recorded prose, folded if it is long.
 * @param {string} text
 * @param {string} key Names it across redraws.
 */
export function quote(text, key) {
  if (text.length < 320 && text.split("\n").length < 6) return h("p", { class: "quote" }, text);
  return h("details", { class: "quote", "data-open": "quote " + key }, h("summary", {}, h("span", {}, text)));
}

/**
 * A page's headline, folded if it is long.
 * @param {string} text
 */
export function pageTitle(text) {
  if (text.length <= 240) return h("h1", { class: text.length > 120 && "lengthy" }, text);
  return h("details", { class: "quote", "data-open": "headline" }, h("summary", {}, h("h1", { class: "lengthy" }, h("span", {}, text))));
}

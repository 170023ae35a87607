// Shows a status as a word and a shape, so that colour is never the only sign.
import { h, svg } from "./dom.js";
import { words } from "./words.js";

/** @typedef {"good" | "bad" | "wait" | "mixed" | "open" | "quiet"} Tone */

/** @type {Record<Tone, string>} */
const SHAPES = {
  good: "M2.5 6.5 5 9l4.5-6",
  bad: "M3 3l6 6M9 3 3 9",
  wait: "M6 1.5a4.5 4.5 0 1 0 .01 0M6 3.8V6l1.6 1.2",
  mixed: "M3 9 9 3",
  open: "M6 2.2a3.8 3.8 0 1 0 .01 0",
  quiet: "M3 6h6",
};

/** @type {[Tone, string[]][]} */
const TONES = [
  ["good", ["Promoted", "Passed", "Approved", "Satisfied", "Done", "Succeeded", "Used", "met"]],
  ["bad", ["Rejected", "Reverted", "Failed", "Error", "Blocked", "Conflicted", "not met"]],
  ["wait", ["Pending", "InProgress", "Started", "started", "Proposed", "AppliedInFork", "Evaluated", "review"]],
  ["open", ["Open"]],
];

/** @param {string} status */
export function toneOf(status) {
  return TONES.find(([, statuses]) => statuses.includes(status))?.[0] ?? "quiet";
}

/** @param {Tone} tone */
export function shape(tone) {
  return svg("svg", { class: "shape", viewBox: "0 0 12 12", "aria-hidden": "true" }, svg("path", { d: SHAPES[tone] }));
}

/**
 * @param {string} status
 * @param {string} label
 */
export function badge(status, label = words(status)) {
  return status !== "" && status !== "live" && h("span", { class: "badge " + toneOf(status) }, shape(toneOf(status)), h("span", {}, label));
}

/**
 * A class that tints a node by its kind. Only known kinds become class names.
 * @param {string} kind
 */
export function kindClass(kind) {
  return ["goal", "task", "run", "failure", "hypothesis", "observation", "patch", "eval", "decision", "entity", "fact"].includes(kind) ? "is-" + kind : "is-other";
}

/**
 * @param {string} kind
 * @param {string} noun
 */
export function kindLabel(kind, noun = kind) {
  return h("span", { class: "kind " + kindClass(kind) }, words(noun) || "missing node");
}

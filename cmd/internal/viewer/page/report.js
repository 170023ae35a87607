// The lists of the report, each of which opens as far as the reader asks.
import { h } from "./dom.js";
import { stepAddress } from "./route.js";
import { box, restOf, shownOf } from "./rows.js";
import { badge, kindLabel } from "./status.js";
import { scoresBox } from "./trends.js";
import { count, nameOf, number, when } from "./words.js";

/** @typedef {import("./types.js").Context} Context */
/** @typedef {import("./types.js").Row} Row */

const FIRST_ROWS = 4;

/**
 * @param {Context} context
 * @param {string} period
 * @param {import("./types.js").Account} account
 * @returns {Promise<HTMLElement>}
 */
export async function reportBoxes(context, period, account) {
  const [reverted, regressions, recurring, rejections, promoted, undecided, learned] = await Promise.all([
    ["reverted", "Reverted"], ["regressions", "Scores that got worse"], ["recurring", "Failures that recur", "group"],
    ["rejections", "Rejected, by reason", "reason"], ["promoted", "Promoted"], ["undecided", "Neither promoted nor rejected"], ["learned", "Learned"],
  ].map(([name, title, noun]) => listBox(context, period, name, title, noun)));
  const scores = scoresBox(context, account);
  const columns = [[reverted, regressions, recurring, rejections], [promoted, undecided, learned]].map((boxes) => boxes.filter(Boolean));
  columns[columns[0].length > columns[1].length ? 1 : 0].push(scores);
  const filled = columns.filter((boxes) => boxes.some(Boolean));
  return h("div", { class: "halves" }, filled.map((boxes) => h("div", { class: "column" }, boxes)));
}

/**
 * Returns a list in a box, or nothing if it is empty.
 * @param {Context} context
 * @param {string} period Empty for a list that belongs to none.
 * @param {string} name
 * @param {string} title
 * @param {string} noun What its rows are, if they are not records.
 * @returns {Promise<HTMLElement | false>}
 */
export async function listBox(context, period, name, title, noun = "") {
  const { lines, total } = await listLines(context, period, name, FIRST_ROWS);
  return total > 0 && box(title, noun ? count(total, noun) : number(total), h("div", { id: "list-" + name, class: "entries", "data-arrows": "" }, lines));
}

/**
 * @param {Context} context
 * @param {string} period
 * @param {string} name
 * @param {number} first How many rows it starts with.
 * @returns {Promise<{lines: (HTMLElement | false)[], total: number}>}
 */
async function listLines(context, period, name, first) {
  const { route, source } = context;
  const wanted = shownOf(route, name, first);
  const { items, total } = await source.list(period, name, wanted);
  const lines = await Promise.all(items.map((row) => (row.members ? groupLine(context, period, row, row.members) : entryLine(context, name, row))));
  return { lines: [...lines, restOf(route, name, wanted, items.length, total)], total };
}

/**
 * @param {Context} context
 * @param {string} period
 * @param {Row} row
 * @param {string} members
 * @returns {Promise<HTMLElement>}
 */
async function groupLine(context, period, row, members) {
  const { lines } = await listLines(context, period, members, FIRST_ROWS);
  return h("details", { class: "group", "data-open": members },
    h("summary", { class: "entry", tabindex: 0 }, h("span", { class: "name" }, row.title || "No reason was recorded"), h("b", {}, row.facts?.[0])), lines);
}

/**
 * @param {Context} context
 * @param {string} list
 * @param {Row} row
 * @returns {HTMLElement}
 */
function entryLine({ route }, list, row) {
  const mixed = list === "waiting";
  const more = [...mixed ? [] : row.facts ?? [], row.by, row.reason || row.details?.[0]].filter(Boolean).join(" · ");
  return h("a", { class: "entry", href: stepAddress(route, row) || null, title: nameOf(row), "data-key": `${list} ${row.id}` },
    h("span", { class: "name" }, mixed && [badge("Pending", row.facts?.[0]), kindLabel(row.kind), " "], nameOf(row)),
    h("time", {}, row.origin.ts_ms > 0 && when(row.origin.ts_ms)),
    more && h("span", { class: "more" }, more));
}

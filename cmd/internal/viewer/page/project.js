// The project's files, and one file with the reason for each stretch of its lines.
import { h } from "./dom.js";
import { quote } from "./prose.js";
import { address } from "./route.js";
import { box, limitOf, showMore } from "./rows.js";
import { badge } from "./status.js";
import { count, nameOf, number, when } from "./words.js";

/** @typedef {import("./types.js").Context} Context */
/** @typedef {import("./types.js").Stretch} Stretch */

/** What is said of the grounds that are less sure than a recorded edit. */
const GROUNDS = new Map([["commit", "by its commit"], ["inferred", "inferred"]]);

/**
 * @param {Context} context
 * @returns {Promise<HTMLElement>}
 */
export async function filesPage(context) {
  const { route, source, summary } = context;
  const q = route.params.get("q") ?? "";
  const { items, total } = await source.files(q, limitOf(route));
  context.title = "Files";
  return h("div", { class: "page" },
    h("div", { class: "heading" }, h("h1", {}, q ? `Files that match “${q}”` : "Pick a file to see why its lines exist"), h("p", {}, `Those that git tracks in ${summary.project}`)),
    box(count(total, "file"), "the most patched first",
      h("div", { class: "entries", "data-arrows": "", "data-listed": "" }, items.map(({ path, patches }) =>
        h("a", { class: "entry", href: address("file", path), "data-key": "file " + path }, h("code", {}, path), patches > 0 && h("small", {}, count(patches, "patch"))))),
      total === 0 && h("p", { class: "empty" }, "No file matches.")),
    total > items.length && showMore(route));
}

/**
 * @param {Context} context
 * @returns {Promise<HTMLElement>}
 */
export async function filePage(context) {
  const path = context.route.id;
  const stretches = await context.source.blame(path);
  const lines = stretches.at(-1)?.end ?? 0;
  const explained = stretches.reduce((so, { patch, start, end }) => so + (patch ? end - start + 1 : 0), 0);
  context.title = path;
  return h("div", { class: "page blamed" },
    h("div", { class: "heading" }, h("h1", {}, path), h("p", {}, `Recorded work wrote ${number(explained)} of its ${count(lines, "line")}.`)),
    lines > 0 && h("div", { class: "box", "data-arrows": "" }, stretches.map(stretchView)));
}

/**
 * @param {Stretch} stretch
 * @returns {HTMLElement}
 */
function stretchView({ start, text, patch, run, prompt, basis, work }) {
  const lines = text.replace(/\r?\n$/, "").split(/\r?\n/);
  const title = work ? nameOf(work) : patch;
  const reason = patch === "" ? h("span", { class: "more" }, "No recorded work") : h("div", {},
    h("a", { href: address("node", patch), "data-key": "lines " + start }, title),
    prompt !== "" && prompt !== title && quote(prompt, "asked " + start),
    h("div", { class: "tags more" }, badge(work?.status ?? ""), work && h("time", {}, when(work.origin.ts_ms)), run !== "" && h("a", { href: address("node", run) }, "its run"), GROUNDS.get(basis)));
  return h("section", { class: patch ? "stretch explained" : "stretch" },
    h("div", { class: "reason" }, reason),
    h("div", { class: "code" }, lines.map((line, i) => h("code", { "data-line": start + i }, line))));
}

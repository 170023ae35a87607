// The side panel: a node's stored evidence, props and history.
import { h, messageOf } from "./dom.js";
import { trackRecord } from "./goals.js";
import { quote } from "./prose.js";
import { address, nodeAddress } from "./route.js";
import { badge } from "./status.js";
import { count, when } from "./words.js";

/**
 * @param {string} title
 * @param {import("./dom.js").Child[]} children
 */
export function part(title, ...children) {
  return h("section", {}, h("h2", {}, title), ...children);
}

/**
 * @param {import("./types.js").Context} context
 * @param {import("./types.js").Story} story
 */
export async function panel(context, { node, props, artifacts, document, history, earlier }) {
  const { route, source } = context;
  const newest = artifacts.findLast((artifact) => artifact.stored);
  const told = props.filter(([path, text]) => !(path === "title" && text === node.title) && path !== "status")
    .sort(([a], [b]) => Number(/summary$|reason$/.test(b)) - Number(/summary$|reason$/.test(a)));
  const parts = [
    artifacts.length > 0 && part("Artifacts", await Promise.all(artifacts.map((artifact) => artifactView(source, artifact, artifact === newest)))),
    told.length > 0 && part("Props", propList(told, "prop"),
      told.some(([path, text]) => path === "…" || text.length > 10_000 && text.endsWith("…")) && h("p", { class: "more" }, "Some of this is cut; “foldlog show ID” has it all.")),
  ];
  return h("aside", { class: "panel", "aria-label": "Details", "data-scroll": "panel" },
    h("a", { class: "id", href: address("node", node.id), title: "The link to this node" }, node.id),
    node.kind === "goal" && !route.params.has("at") && part("Track record", trackRecord(context, node)),
    document && part("Value", h("div", { class: "artifact" }, contentView(document, "document"))),
    newest ? parts : parts.reverse(),
    part("History", earlier > 0 && h("p", { class: "more" }, `${count(earlier, "earlier change")} left out; “foldlog lineage ID --json” has them`),
      h("ol", { class: "history" }, history.map((change, i) => changeView(route, change, earlier + i, node.origin.run_id)))));
}

/**
 * @param {import("./types.js").Prop[]} props
 * @param {string} key
 */
export function propList(props, key) {
  return h("dl", {}, props.map(([path, text]) =>
    h("div", { class: (text.length > 28 || path.length > 24) && "long" }, h("dt", {}, path), h("dd", {}, quote(text, `${key} ${path}`)))));
}

const VERBS = new Map([["CreateNode", "created"], ["UpdateNode", "updated"], ["MarkStale", "marked stale"], ["TombstoneNode", "withdrawn"], ["AttachArtifact", "attached"]]);

/**
 * @param {import("./route.js").Route} route
 * @param {import("./types.js").Change} change
 * @param {number} index
 * @param {string} ownRun
 */
function changeView(route, change, index, ownRun) {
  const value = (/** @type {string} */ name) => change.props.find(([path]) => path === name)?.[1] ?? "";
  const attached = change.op === "AttachArtifact";
  const rest = attached || change.op === "CreateNode" ? [] : change.props.filter(([path]) => path !== "status");
  return h("li", {},
    h("div", { class: "tags" }, badge(value("status") && value("reverted.decision") ? "Reverted" : value("status")) || h("b", {}, VERBS.get(change.op) ?? change.op, attached && " " + value("kind")), h("time", {}, when(change.ts_ms))),
    h("div", { class: "more" }, `by ${change.actor.kind}:${change.actor.id}`,
      change.run_id !== "" && change.run_id !== ownRun && [" in ", h("a", { href: nodeAddress(route, change.run_id) }, change.run_id)]),
    rest.length > 0 && propList(rest, "change " + index));
}

/**
 * A URI is shown and never linked: it is recorded text.
 * @param {import("./types.js").Source} source
 * @param {import("./types.js").Artifact} artifact
 * @param {boolean} open
 */
async function artifactView(source, { kind, uri, summary, stored }, open) {
  if (!stored) return h("div", { class: "artifact" }, h("b", {}, kind), h("code", {}, uri), summary && h("p", { class: "more" }, summary));
  const body = h("div");
  const load = async () => {
    body.replaceChildren(contentView(await source.content(stored).catch((error) => ({ text: "", note: messageOf(error) })), stored));
  };
  const details = h("details", { class: "artifact", open: open && "", "data-open": "artifact " + stored },
    h("summary", {}, h("b", {}, kind), " ", h("span", { class: "more" }, summary)), body);
  if (open) await load();
  else details.addEventListener("toggle", load, { once: true });
  return details;
}

/**
 * What a step was given, and what it returned.
 * @param {import("./types.js").Source} source
 * @param {NonNullable<import("./types.js").Story["step"]>} step
 */
export async function stepBodies(source, { bodies, finished, error, redacted, replayed }) {
  const [input, result] = await Promise.all(bodies.map((name) => source.content(name).catch((trouble) => ({ text: "", note: messageOf(trouble) }))));
  const note = error ? `It failed: ${error}` : !finished ? "It is running, or in doubt." : redacted ? "A secret in it was redacted." : replayed && "It was replayed, and not run.";
  return h("div", { class: "bodies artifact" },
    part("Input", contentView(input, "input")), part("Output", note && h("p", { class: "more" }, note), result && contentView(result, "output")));
}

/**
 * @param {import("./types.js").Content} content
 * @param {string} key
 */
function contentView({ text, note }, key) {
  return h("div", {}, (note || !text) && h("p", { class: "more" }, note || "It is empty."), text && output(text, key));
}

/**
 * Shows a diff with its lines marked, and other output without its terminal colours.
 * @param {string} text
 * @param {string} key
 */
function output(text, key) {
  const attributes = { tabindex: 0, "data-scroll": key };
  if (!/^@@ .* @@/m.test(text)) return h("pre", attributes, text.replace(/\x1b\[[0-9;]*[mK]/g, ""));
  /** @type {[RegExp, string][]} */
  const kinds = [[/^(diff |index |--- |\+\+\+ )/, "file"], [/^@@/, "hunk"], [/^\+/, "added"], [/^-/, "removed"]];
  return h("pre", { ...attributes, class: "diff" }, h("code", {}, text.split(/(?<=\n)/).map((line) =>
    h("span", { class: kinds.find(([pattern]) => pattern.test(line))?.[1] }, line))));
}

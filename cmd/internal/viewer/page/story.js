// The page of one node: its story as a diagram and in words, beside its details.
import { canvas } from "./canvas.js";
import { diagramOf, openedCount } from "./diagram.js";
import { h } from "./dom.js";
import { panel, stepBodies } from "./panel.js";
import { pageTitle, prose, quote } from "./prose.js";
import { address, changed, nodeAddress } from "./route.js";
import { badge, kindLabel, toneOf } from "./status.js";
import { nameOf, when } from "./words.js";

/** @param {import("./types.js").Context} context */
export async function storyPage(context) {
  const { route, source } = context;
  const at = route.params.get("at") ?? "";
  const { story, leftOut } = (context.moment = await source.story(route.id, at));
  context.title = story ? nameOf(story.node) : route.id;
  if (!story) {
    return h("div", { class: "page absent" },
      h("h1", {}, leftOut ? "Left out of this file" : "Not recorded yet"),
      h("p", {}, leftOut ? "This file does not hold how " : "There was no ", h("code", {}, route.id), leftOut ? " stood" : "", " at the end of ", h("code", {}, at), "."),
      h("a", { class: "button", href: changed(route, { at: "" }) }, "See it as it is now"));
  }
  /** @type {Map<import("./types.js").Crowd, import("./types.js").Step[] | null>} */
  const opened = new Map();
  for (const crowd of story.why.flatMap((section) => (section.from ? [] : section.crowds ?? []))) {
    const limit = openedCount(route, crowd);
    if (limit > 0) opened.set(crowd, await source.crowd(route.id, at, crowd, limit));
  }
  const linked = !story.step || story.why.length > 0; // a step by itself has its input and output to show
  return h("div", { class: "story" },
    h("div", { class: "told" }, storyHeading(context, story), linked && canvas(context, diagramOf(route, story, opened)),
      h("div", { class: "telling" }, story.step && await stepBodies(source, story.step), linked && prose(route, story))),
    await panel(context, story));
}

/**
 * @param {import("./types.js").Context} context
 * @param {import("./types.js").Story} story
 */
function storyHeading({ route, summary }, { node, run, verdict, usage }) {
  const own = run?.id === node.id;
  return h("div", { class: "heading" },
    h("div", { class: "tags" }, kindLabel(node.kind), badge(node.status), (node.facts ?? []).map((fact) => h("span", { class: "more" }, fact))),
    pageTitle(nameOf(node)),
    h("p", {}, `${own ? "Started" : "Recorded"} by ${node.origin.actor.kind}:${node.origin.actor.id} on ${when(node.origin.ts_ms)} UTC`,
      !run && ", outside any run",
      run && !own && [" in the run ", h("a", { href: nodeAddress(route, run.id), "data-key": "run" }, run.task || run.id),
        run.open ? ", which is still open" : `, which ended: ${run.outcome}`]),
    usage && h("p", {}, usage),
    node.kind === "file" && summary.project && h("p", {}, h("a", { href: address("file", node.id.replace(/^file:/, "")), "data-key": "blame" }, "See why each of its lines exists")),
    (verdict.by || verdict.reason) && h("div", { class: "callout " + toneOf(node.status) },
      h("b", {}, (verdict.by || node.status).replace(/^./, (first) => first.toUpperCase())),
      verdict.undone_by && [", and undone by ", h("a", { href: nodeAddress(route, verdict.undone_by), "data-key": "undone" }, verdict.undone_by)],
      verdict.reason && quote(verdict.reason, "verdict")),
    node.kind === "approval_request" && node.status === "Pending" && h("p", {}, "The viewer only reads. To answer: ", h("code", {}, "foldlog approve ID"), " or ", h("code", {}, "foldlog reject ID")));
}

// The first page: how the work has gone, and what waits for someone.
import { h, later } from "./dom.js";
import { goalsBox } from "./goals.js";
import { address, changed } from "./route.js";
import { box } from "./rows.js";
import { shape } from "./status.js";
import { timelineBox } from "./timeline.js";
import { count, nameOf, number, percent, sum, when } from "./words.js";

/** @param {import("./types.js").Context} context */
export async function overviewPage(context) {
  const { source, summary } = context;
  context.title = "Overview";
  if (summary.events === 0) {
    return h("div", { class: "page" }, h("p", { class: "empty" }, "Nothing is recorded yet. “foldlog run start --task TEXT” begins a run."));
  }
  return h("div", { class: "page overview" },
    later(context, source.track("").then((track) => figures(summary, track))),
    await timelineBox(context),
    h("div", { class: "halves" }, await goalsBox(context), box("Needs attention", "", later(context, attentionLists(context)))));
}

/**
 * @param {import("./types.js").Summary} summary
 * @param {import("./types.js").Track} track
 */
function figures(summary, track) {
  /** @type {(label: string, value: string, note: string, kind: string) => HTMLElement} */
  const figure = (label, value, note, kind) =>
    h("a", { class: "figure", href: address("nodes", "", { kind }), "data-key": label }, h("span", {}, label), h("strong", {}, value), h("small", {}, note));
  const { Promoted = 0, Rejected = 0 } = track.patches;
  const { Passed = 0, Failed = 0, Error: errors = 0 } = track.evals;
  return h("div", { class: "figures" },
    figure("Runs", number(track.runs), track.open_runs ? `${number(track.open_runs)} still open` : "none open", "run"),
    figure("Patches promoted", percent(track.promotion_rate), `${number(Promoted)} promoted, ${number(Rejected)} rejected`, "patch"),
    figure("Evals passed", percent(track.eval_pass_rate), `${number(Passed)} passed, ${number(Failed + errors)} did not`, "eval"),
    figure("Nodes", number(sum(summary.kinds)), `from ${count(summary.events, "event")}`, ""));
}

/** @param {import("./types.js").Context} context */
async function attentionLists({ source, route }) {
  const waiting = await source.attention();
  /** @type {[string, string, import("./status.js").Tone, import("./types.js").Listing][]} */
  const groups = [
    ["approvals", "Waiting for approval", "wait", waiting.approvals],
    ["runs", "Open runs", "open", waiting.open_runs],
    ["failures", "Open failures", "bad", waiting.failures],
  ];
  return groups.map(([name, title, tone, { items, total }]) => {
    const shown = route.params.get("all") === name ? items : items.slice(0, 6);
    return h("div", { class: "waiting", id: "waiting-" + name, "data-arrows": "" },
      h("h3", { class: total ? tone : "quiet" }, shape(total ? tone : "good"), h("span", {}, title), h("b", {}, total ? number(total) : "none")),
      shown.map((node) => h("a", { class: "line", href: address("node", node.id), title: nameOf(node), "data-key": "waiting " + node.id },
        h("span", { class: "name" }, nameOf(node)), h("time", {}, when(node.origin.ts_ms)))),
      shown.length < items.length && h("a", { class: "line link", href: changed(route, { all: name }), "data-key": "all " + name }, "Show more"),
      shown.length === items.length && total > items.length && h("p", { class: "line" }, `and ${number(total - items.length)} older`));
  });
}

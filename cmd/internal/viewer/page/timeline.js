// Runs over time: one mark a run, stacked by day or hour, with a shape for how it went.
import { all, h, styled } from "./dom.js";
import { address, changed } from "./route.js";
import { box, restOf, shownOf } from "./rows.js";
import { shape } from "./status.js";
import { day, number, when } from "./words.js";

/** @typedef {import("./types.js").Run} Run */

export const RUNS_PER_PAGE = 1000;
const STACK = 24;
/** So few runs stand side by side. */
const FEW = 30;
const HOUR = 3_600_000;

/** @type {Map<string, {label: string, tone: import("./status.js").Tone, means: string}>} From the foot of a stack upwards. */
const RESULTS = new Map([
  ["promoted", { label: "promoted", tone: "good", means: "Promoted a patch, and had none rejected or reverted" }],
  ["mixed", { label: "mixed", tone: "mixed", means: "Had one patch promoted and another rejected or reverted" }],
  ["failed", { label: "rejected or failed", tone: "bad", means: "Had only rejected or reverted patches, or its outcome says that it failed" }],
  ["other", { label: "other", tone: "quiet", means: "Finished with no patch promoted or rejected" }],
  ["open", { label: "open", tone: "wait", means: "Has not finished" }],
]);

/** @param {string} result */
function resultMark(result) {
  const tone = RESULTS.get(result)?.tone ?? "quiet";
  return h("span", { class: "mark " + tone }, shape(tone));
}

/** @param {import("./types.js").Context} context */
export async function timelineBox(context) {
  const { route, source, summary } = context;
  const page = Math.max(0, Math.floor(Number(route.params.get("page"))) || 0);
  const runs = await source.runs(page);
  const only = route.params.get("result") ?? "";
  /** @type {(to: number, label: string) => HTMLElement} */
  const turn = (to, label) => h("a", { class: "chip", href: changed(route, { page: to }), "data-key": label }, label);
  const legend = [...RESULTS].map(([result, { label, means }]) => {
    const n = runs?.filter((run) => run.result === result).length ?? 0;
    return n > 0 && h("a", {
      class: "chip", title: means, href: changed(route, { result: result === only ? "" : result }), "aria-current": result === only && "true", "data-key": result,
    }, resultMark(result), label, h("small", {}, number(n)));
  });
  const pages = [(page + 1) * RUNS_PER_PAGE < summary.stops && runs && turn(page + 1, "← older"), page > 0 && turn(page - 1, "newer →")];
  if (!runs?.length) return box("Runs", pages, h("p", { class: "empty" }, runs ? "No run is recorded." : "Older runs were left out of this file."));
  const chosen = runs.filter((run) => !only || run.result === only);
  const latest = chosen.slice(-shownOf(route, "runs", only ? 10 : 3)).reverse();
  return box("Runs", h("div", { class: "chips" }, legend, pages), chart(context, runs, only),
    h("div", { class: "latest", "data-arrows": "" }, latest.map((run) =>
      h("a", { class: "line", href: address("node", run.id), "data-key": "latest " + run.id },
        resultMark(run.result), h("span", { class: "name" }, run.task || run.id),
        h("span", { class: "more" }, run.result === "open" ? "still open" : run.outcome), h("time", {}, when(run.start_ms)))),
      restOf(route, "runs", latest.length, latest.length, chosen.length)));
}

/**
 * Cuts runs into stacks by their start. A crowded period takes several stacks, and a long pause only a few.
 * @param {Run[]} runs
 * @returns {{label: string, runs: Run[]}[]}
 */
function stacksOf(runs) {
  const byTime = [...runs].sort((a, b) => a.start_ms - b.start_ms);
  const periods = (/** @type {number} */ unit) => new Set(runs.map((run) => Math.floor(run.start_ms / unit))).size;
  const unit = [HOUR / 60, HOUR / 6, HOUR, 24 * HOUR].find((size) => (byTime[runs.length - 1].start_ms - byTime[0].start_ms) / size <= 72) ??
    (periods(24 * HOUR) <= 120 ? 24 * HOUR : 7 * 24 * HOUR);
  const order = [...RESULTS.keys()];
  const stacks = [];
  let last = Infinity;
  for (const [period, group] of Map.groupBy(byTime, (run) => Math.floor(run.start_ms / unit))) {
    for (let gap = Math.min(3, period - last - 1); gap > 0; gap--) stacks.push({ label: "", runs: [] });
    last = period;
    const height = runs.length <= FEW ? 1 : Math.ceil(group.length / Math.ceil(group.length / STACK));
    const label = day(group[0].start_ms) + (unit < 24 * HOUR ? when(period * unit).slice(-6) : "");
    for (let i = 0; i < group.length; i += height) {
      stacks.push({ label: i ? "" : label, runs: group.slice(i, i + height).sort((a, b) => order.indexOf(a.result) - order.indexOf(b.result)) });
    }
  }
  return stacks;
}

/**
 * @param {import("./types.js").Context} context
 * @param {Run[]} runs
 * @param {string} only The result to bring forward, if any.
 */
function chart(context, runs, only) {
  const stacks = stacksOf(runs);
  let room = 0;
  const plot = h("div", { class: runs.length <= FEW ? "plot few" : "plot" }, stacks.map((stack) => {
    const labelled = --room <= 0 && stack.label !== "";
    if (labelled) room = stack.label.length > 6 ? 7 : 5;
    return h("div", { class: "stack" }, labelled && h("small", {}, stack.label), stack.runs.map((run) => {
      const text = `${run.task || run.id}\n${run.result === "open" ? "still open" : run.outcome}\n${when(run.start_ms)}`;
      return h("a", {
        href: address("node", run.id), title: text, tabindex: run === runs[runs.length - 1] ? 0 : -1,
        class: only !== "" && run.result !== only && "faded", "data-key": "run " + run.id,
      }, resultMark(run.result));
    }));
  }));
  const scroller = h("div", { class: "timeline", role: "group", "aria-label": "Runs by time", "data-arrows": "", "data-scroll": "timeline" },
    styled(plot, { gridTemplateColumns: `repeat(${stacks.length}, minmax(14px, 26px))` }));
  context.mounted.push(() => {
    const edge = Math.max(plot.getBoundingClientRect().right, scroller.getBoundingClientRect().right);
    for (const label of all("small", plot)) label.hidden = label.getBoundingClientRect().right > edge;
    scroller.scrollLeft = scroller.scrollWidth;
  });
  return scroller;
}

// The figures of a period, and how promotions, cost and scores went through it.
import { h, styled, svg } from "./dom.js";
import { address } from "./route.js";
import { box, restOf, shownOf } from "./rows.js";
import { count, day, number, percent, sum } from "./words.js";

/** @typedef {import("./types.js").Account} Account */
/** @typedef {import("./types.js").ScoreTrend} ScoreTrend */

const DAY_MS = 86_400_000;
/** A chart of more days than this leaves out those without calls. */
const MOST_DAYS = 120;

/**
 * @param {Account} account
 * @returns {HTMLElement}
 */
export function figures({ stats, failures, cost, days }) {
  const { Promoted = 0, Rejected = 0 } = stats.patches;
  const { Passed = 0, Failed = 0, Error: errors = 0 } = stats.evals;
  const { calls, unpriced_calls: unpriced } = stats.usage;
  const counts = { promoted: Promoted, rejected: Rejected, reverted: stats.reverted, other: sum(stats.patches) - Promoted - Rejected - stats.reverted };
  const settled = Object.entries(counts).filter(([, n]) => n > 0).map(([status, n]) => `${number(n)} ${status}`).join(", ");
  const undoing = stats.undoing > 0 ? `; the rate leaves out ${number(stats.undoing)} that undid another` : "";
  const priced = calls === 0 ? "no model calls are recorded" : count(calls, "model call") + (unpriced > 0 ? `${unpriced === calls ? "" : ", " + number(unpriced)} without a price` : "");
  const tokens = stats.usage.input_tokens + stats.usage.output_tokens;
  const [patches, share] = stats.promotion_rate === null ? ["Patches", number(sum(stats.patches))] : ["Patches promoted", percent(stats.promotion_rate)];
  return h("div", { class: "figures" },
    figureBox("Runs", number(stats.runs), `${stats.open_runs ? number(stats.open_runs) : "none"} open, ${count(failures, "failure")}`, stats.runs > 0 && "run"),
    figureBox(patches, share, Promoted + Rejected + stats.reverted > 0 ? settled + undoing : "none promoted or rejected", sum(stats.patches) > 0 && "patch", promotionChart(stats.trend)),
    figureBox("Evals passed", percent(stats.eval_pass_rate), `${number(Passed)} passed, ${number(Failed + errors)} did not`, sum(stats.evals) > 0 && "eval"),
    figureBox("Cost", cost, tokens > 0 ? `${priced}; ${count(tokens, "token")}` : priced, calls > 0 && "model_call", usageChart(days)));
}

/**
 * @param {string} label
 * @param {string} value
 * @param {string} note
 * @param {string | false} kind The nodes that it leads to, if there are any.
 * @param {HTMLElement | false} chart
 * @returns {HTMLElement}
 */
function figureBox(label, value, note, kind, chart = false) {
  const words = value.startsWith("at least ");
  return h("a", { class: "figure", href: kind && address("nodes", "", { kind }), "data-key": label },
    h("span", {}, label), h("strong", {}, words && h("small", {}, "at least "), words ? value.slice("at least ".length) : value), h("small", {}, note), chart);
}

/**
 * @param {{share: number, title: string, unknown?: boolean}[]} columns
 * @param {string} caption
 * @returns {HTMLElement}
 */
function columnChart(columns, caption) {
  return h("span", { class: "chart" },
    h("span", { class: columns.length > 40 ? "columns dense" : "columns" }, columns.map(({ share, title, unknown }) =>
      h("span", { title, class: unknown && "unknown" }, styled(h("i"), { height: `${100 * share}%` })))),
    h("small", {}, caption));
}

/**
 * @param {import("./types.js").Period[]} periods
 * @returns {HTMLElement | false}
 */
function promotionChart(periods) {
  if (periods.length < 2) return false;
  const shares = periods.map((p) => p.promoted / p.patches);
  return columnChart(periods.map((p, i) => ({ share: shares[i], title: `${day(p.since_ms)} to ${day(p.until_ms)}: ${p.promoted} of ${p.patches} promoted` })),
    `from ${percent(shares[0])} to ${percent(shares[shares.length - 1])}`);
}

/**
 * Charts each day's cost, or its tokens if no cost is known. A day whose figure is not wholly known is hatched.
 * @param {Account["days"]} days
 * @returns {HTMLElement | false}
 */
function usageChart(days) {
  const byCost = days.some(({ usage }) => usage.known_cost > 0);
  const amountOf = (/** @type {import("./types.js").Usage} */ usage) => (byCost ? usage.known_cost : usage.input_tokens + usage.output_tokens);
  const most = days.reduce((so, { usage }) => Math.max(so, amountOf(usage)), 0);
  if (days.length < 2 || most === 0) return false;
  const byTime = new Map(days.map((used) => [Date.parse(used.day), used]));
  const [first, last] = [Date.parse(days[0].day), Date.parse(days[days.length - 1].day)];
  const span = (last - first) / DAY_MS + 1;
  const columns = (span <= MOST_DAYS ? Array.from({ length: span }, (_, i) => first + i * DAY_MS) : [...byTime.keys()]).map((ms) => {
    const used = byTime.get(ms);
    if (!used) return { share: 0, title: `${day(ms)}: no model calls are recorded` };
    const { usage, cost } = used;
    const tokens = usage.input_tokens + usage.output_tokens;
    const title = `${day(ms)}: cost ${cost}, ${count(usage.calls, "call")}${tokens > 0 ? ", " + count(tokens, "token") : ""}`;
    return { share: amountOf(usage) / most, title, unknown: byCost ? usage.unpriced_calls > 0 : tokens === 0 };
  });
  return columnChart(columns, `${byCost ? "cost" : "tokens"} by day${columns.some((column) => column.unknown) ? "; hatched is unknown" : ""}`);
}

/**
 * @param {import("./route.js").Route} route
 * @returns {number}
 */
export function seriesShown(route) {
  return shownOf(route, "scores", 4);
}

/**
 * @param {import("./types.js").Context} context
 * @param {Account} account
 * @returns {HTMLElement | false}
 */
export function scoresBox({ route }, { stats, series }) {
  const shown = (stats.scores ?? []).slice(0, seriesShown(route));
  return series > 0 && box("Scores", "without rejected work",
    h("div", { id: "list-scores", class: "entries", "data-arrows": "" }, shown.map(scoreLine), restOf(route, "scores", seriesShown(route), shown.length, series)));
}

/**
 * @param {ScoreTrend} trend
 * @returns {HTMLElement}
 */
function scoreLine({ name, evals, first, last, regressions, means, lower_is_better: lower }) {
  const short = (/** @type {number} */ score) => String(Number(score.toPrecision(4)));
  const [least, most] = [Math.min(...means), Math.max(...means)];
  const points = means.map((mean, i) => [4 + 88 * i / Math.max(1, means.length - 1), most === least ? 15 : 26 - 22 * (mean - least) / (most - least)]);
  const gain = (means[means.length - 1] - means[0]) * (lower ? -1 : 1);
  const notes = [evals > 1 ? `first ${short(first)}, last ${short(last)}` : short(last), count(evals, "eval"), count(regressions, "regression"), lower && "lower is better"];
  return h("div", { class: "entry score" },
    h("span", { class: "name" }, name),
    means.length > 1 && h("span", { class: `spark ${gain > 0 ? "good" : gain < 0 ? "bad" : "quiet"}`, title: means.map(short).join(" → ") },
      svg("svg", { viewBox: "0 0 96 30", "aria-hidden": "true" }, svg("polyline", { points: points.join(" ") }), points.map(([cx, cy]) => svg("circle", { cx, cy, r: 2 })))),
    h("span", { class: "more" }, notes.filter(Boolean).join(" · ")));
}

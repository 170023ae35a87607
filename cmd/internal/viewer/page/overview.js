// The first page: how the work has gone, and what waits for someone.
import { h, later } from "./dom.js";
import { goalsBox } from "./goals.js";
import { listBox, reportBoxes } from "./report.js";
import { changed } from "./route.js";
import { timelineBox } from "./timeline.js";
import { figures, seriesShown } from "./trends.js";
import { when } from "./words.js";

/** @param {import("./types.js").Context} context */
export async function overviewPage(context) {
  const { route, source, summary } = context;
  context.title = "Overview";
  if (summary.events === 0) {
    return h("div", { class: "page" }, h("p", { class: "empty" }, "Nothing is recorded yet. “foldlog run start --task TEXT” begins a run."));
  }
  const { periods } = summary;
  const period = periods.find(({ name }) => name === route.params.get("period")) ?? (route.params.has("period") ? periods[periods.length - 1] : periods[0]);
  const report = source.report(period.name, seriesShown(route));
  const whole = period.name === "all";
  const [timeline, goals] = await Promise.all([timelineBox(context), goalsBox(context)]);
  return h("div", { class: "page overview" },
    h("div", { class: "filters" },
      h("div", { class: "heading" }, h("h1", {}, whole ? "The whole history" : `Since ${period.since}`), h("p", {}, `The last event is from ${when(summary.last_ms)} UTC.`)),
      periods.length > 1 && h("div", { class: "switch" }, periods.map(({ name }) =>
        h("a", { href: changed(route, { period: name, more: "" }), "aria-current": name === period.name && "true", "data-key": "period " + name }, name === "all" ? "All" : `${name} days`)))),
    later(context, report.then(async (account) => [
      account.note && h("p", { class: "empty" }, account.note), figures(account), await listBox(context, period.name, "waiting", "Waiting for you")])),
    later(context, report.then((account) => reportBoxes(context, period.name, account))),
    !whole && h("h2", { class: "always" }, "The whole history"),
    timeline,
    h("div", { class: "halves" }, goals, later(context, listBox(context, "", "failures", "Open failures"))));
}

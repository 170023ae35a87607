// Goals, each with its track record over time.
import { h, later, styled } from "./dom.js";
import { address } from "./route.js";
import { box, restOf, shownOf } from "./rows.js";
import { badge } from "./status.js";
import { count, day, nameOf, percent, sum } from "./words.js";

/** @param {import("./types.js").Context} context */
export async function goalsBox(context) {
  const wanted = shownOf(context.route, "goals", 8);
  const { items, total } = await context.source.list("", "goals", wanted);
  return total > 0 && box("Goals", "share of patches promoted, over time",
    h("div", { "data-arrows": "" }, items.map((goal) =>
      h("a", { class: "goal", href: address("node", goal.id), "data-key": "goal " + goal.id },
        h("span", { class: "name" }, nameOf(goal)),
        trackRecord(context, goal)))),
    restOf(context.route, "goals", wanted, items.length, total));
}

/**
 * @param {import("./types.js").Context} context
 * @param {import("./types.js").Brief} goal
 */
export function trackRecord(context, goal) {
  return later(context, context.source.track(goal.id).then((track) => [trackLine(goal, track), trend(track.trend)]));
}

/**
 * @param {import("./types.js").Brief} goal
 * @param {import("./types.js").Track} track
 */
function trackLine(goal, track) {
  const patches = sum(track.patches);
  const parts = [
    track.runs > 0 && count(track.runs, "run"),
    patches > 0 && count(patches, "patch"),
    track.promotion_rate !== null && `${percent(track.promotion_rate)} promoted`,
    track.usage.calls > 0 && `cost ${track.cost}`,
  ].filter(Boolean);
  return h("span", { class: "more" }, badge(goal.status), parts.join(" · ") || "no work is linked to it");
}

/** @param {import("./types.js").Period[]} periods */
function trend(periods) {
  if (periods.length === 0) return null;
  const [from, to] = [day(periods[0].since_ms), day(periods[periods.length - 1].until_ms)];
  return h("span", { class: "trend" },
    h("span", { class: "bars" }, periods.map((p) =>
      h("span", { title: `${day(p.since_ms)} to ${day(p.until_ms)}: ${p.promoted} of ${p.patches} promoted` },
        h("small", {}, percent(p.promoted / p.patches)),
        h("span", { class: "bar" }, styled(h("i"), { height: `${100 * p.promoted / p.patches}%` }))))),
    h("small", {}, from === to ? from : `${from} – ${to}`));
}

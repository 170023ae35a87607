// The slider over runs. It outlives each redraw of the story, so that a drag is never dropped.
import { byId, h, pause, styled } from "./dom.js";
import { changed, currentRoute, replaceAddress } from "./route.js";
import { RUNS_PER_PAGE } from "./timeline.js";
import { when } from "./words.js";

/** @type {import("./types.js").Context | undefined} The page that the slider belongs to. */
let sliding;
/** @type {number | undefined} The stop that was asked for and is not drawn yet. */
let sought;
let slidAt = 0;
const SLIDE_MS = 110;

function sliderInput() {
  return /** @type {HTMLInputElement} */ (byId("slider"));
}

/**
 * Returns the run that ends at a stop; there is none for the present, or for a run that a file left out.
 * @param {import("./types.js").Context} context
 * @param {number} stop
 */
async function runAt({ source, summary }, stop) {
  if (stop >= summary.stops) return undefined;
  return (await source.runs(Math.floor((summary.stops - 1 - stop) / RUNS_PER_PAGE)))?.find((run) => run.stop === stop);
}

/**
 * Gathers what the slider needs for a page, and returns the function that shows it.
 * @param {import("./types.js").Context} context
 */
export async function prepareSlider(context) {
  const { moment, summary, route } = context;
  if (!moment || summary.stops === 0) return () => void (byId("past").hidden = true, sliding = undefined);
  const run = await runAt(context, moment.stop);
  let least = Math.max(0, Math.min(moment.first - 1, moment.stop));
  while (!context.source.live && least < summary.stops && !(await runAt(context, least))) {
    least += (summary.stops - least - 1) % RUNS_PER_PAGE + 1;
  }
  return () => {
    const input = sliderInput();
    const same = sliding?.route.id === route.id;
    if (same) least = Math.min(least, Number(input.min));
    if (!same || sought === moment.stop) sought = undefined;
    sliding = context;
    Object.assign(input, { min: least, max: summary.stops, value: sought ?? moment.stop });
    const text = run ? `after ${run.task || run.id}` : summary.at ? `at ${summary.at}` : "now";
    input.setAttribute("aria-valuetext", text);
    byId("then").replaceChildren(h("b", {}, text), h("small", {}, run ? `${when(run.end_ms)} · ${run.outcome}` : "drag back through the runs"));
    byId("marks").replaceChildren(...moment.marks.filter((stop) => stop >= least).map((stop) =>
      styled(h("i"), { left: `${100 * (stop - least) / Math.max(1, summary.stops - least)}%` })));
    byId("present").setAttribute("href", changed(route, { at: "" }));
    byId("past").classList.toggle("then", Boolean(run));
    byId("past").hidden = false;
  };
}

/** @param {number} stop */
async function slideTo(stop) {
  const context = sliding;
  if (!context) return;
  sought = stop;
  const run = await runAt(context, stop).catch(() => undefined);
  // A drag must not outrun the server, nor the rate at which browsers let an address change.
  while (sought === stop && (byId("main").ariaBusy || performance.now() < slidAt + SLIDE_MS)) await pause(20);
  const route = currentRoute();
  if (sought !== stop || route.id !== context.route.id) return;
  slidAt = performance.now();
  const hash = changed(route, { at: run?.id ?? "" });
  if (hash === location.hash) sought = undefined;
  // Leaving the present is a step for the back button; moving about in the past is not.
  if (route.params.has("at")) replaceAddress(hash);
  else location.hash = hash;
}

/** @param {1 | -1} direction */
export function slideToChange(direction) {
  if (!sliding?.moment) return;
  const input = sliderInput();
  const from = sought ?? sliding.moment.stop;
  const stops = [Number(input.min), ...sliding.moment.marks.filter((stop) => stop > Number(input.min)), Number(input.max)];
  const to = direction > 0 ? stops.find((stop) => stop > from) : stops.findLast((stop) => stop < from);
  if (to !== undefined) slideTo(to);
}

export function listenToSlider() {
  sliderInput().addEventListener("input", () => slideTo(sliderInput().valueAsNumber));
}

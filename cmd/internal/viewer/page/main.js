// Draws the page that the address names, and again whenever the address or the log changes.
import { all, byId, h, messageOf, pause } from "./dom.js";
import { fileSource, hasPiece } from "./file.js";
import { follow } from "./follow.js";
import { listenToSearch, showHeader, showState } from "./header.js";
import { listenToKeys } from "./keys.js";
import { unlinkLacking } from "./links.js";
import { liveSource } from "./live.js";
import { memoPage } from "./memo.js";
import { memoryPage } from "./memory.js";
import { nodesPage } from "./nodes.js";
import { overviewPage } from "./overview.js";
import { historyStep, keepPlace, keptPlace, notePlace, returnToPlace } from "./place.js";
import { filePage, filesPage } from "./project.js";
import { address, currentRoute } from "./route.js";
import { listenToSlider, prepareSlider } from "./slider.js";
import { storyPage } from "./story.js";
import { restoreTheme } from "./theme.js";

/** @typedef {import("./types.js").Context} Context */

const RETRY_MS = 5000;
/** How long a new page waits for its slow parts before it is shown without them. */
const PATIENCE_MS = 200;

/** @param {unknown} error */
function troublePage(error) {
  return h("div", { class: "page absent" },
    h("h1", {}, "Nothing to show"), h("p", {}, messageOf(error)), h("a", { class: "button", href: address("overview") }, "Go to the overview"));
}

/** @param {Context} context */
async function buildPage(context) {
  const build = new Map([
    ["overview", overviewPage], ["nodes", nodesPage], ["node", storyPage], ["memory", memoryPage], ["memo", memoPage], ["files", filesPage], ["file", filePage],
  ]).get(context.route.page);
  try {
    if (!build) throw new Error(`There is no page “${context.route.page}”.`);
    return { page: await build(context), showSlider: await prepareSlider(context) };
  } catch (error) {
    Object.assign(context, { moment: undefined, mounted: [] });
    return { page: troublePage(error), showSlider: await prepareSlider(context) };
  }
}

/** Draws pages one after another, dropping any that a later one has overtaken. */
class Display {
  turn = 0;
  /** @type {{step: string, subject: string} | undefined} */
  shown;

  /**
   * @param {import("./types.js").Source} source
   * @param {import("./types.js").Summary} summary
   */
  constructor(source, summary) {
    this.source = source;
    this.summary = summary;
  }

  async draw() {
    const [turn, main, hash, route] = [++this.turn, byId("main"), location.hash, currentRoute()];
    route.page ||= "overview";
    /** @type {Context} */
    const context = { source: this.source, summary: this.summary, route, pending: [], mounted: [], title: "Nothing to show" };
    const subject = `${route.page}/${route.id}`;
    const redrawn = this.shown?.subject === subject;
    const step = historyStep();
    const kept = step === this.shown?.step ? null : keptPlace(step);
    main.ariaBusy = "true";
    const { page, showSlider } = await buildPage(context);
    const complete = Promise.all(context.pending).then(() => unlinkLacking(this.source, page));
    await (redrawn || kept ? complete : Promise.race([complete, pause(PATIENCE_MS)]));
    if (turn !== this.turn) return;

    const left = this.leave();
    const hadFocus = main.contains(document.activeElement);
    main.replaceChildren(page);
    showHeader(context);
    showSlider();
    context.mounted.forEach((measure) => measure());
    if (kept || redrawn) returnToPlace(main, kept ?? left);
    else scrollTo(0, 0);
    if (hadFocus && !main.contains(document.activeElement)) (all(".root", main)[0] ?? main).focus({ preventScroll: true });
    this.shown = { step, subject };
    main.dataset.shown = hash;
    await complete;
    if (turn === this.turn) main.ariaBusy = null;
  }

  /** Notes the reader's place on the page that is shown, for the back button and a reload. */
  leave() {
    const place = notePlace(byId("main"));
    if (this.shown) keepPlace(this.shown.step, place);
    return place;
  }
}

export async function start() {
  restoreTheme();
  const source = hasPiece("summary") ? fileSource() : liveSource();
  const asked = Date.now();
  const summary = await source.summary().catch((error) => byId("main").replaceChildren(troublePage(error)));
  byId("main").ariaBusy = null;
  if (!summary) return void (source.live && setTimeout(() => location.reload(), RETRY_MS));
  if (!location.hash && summary.start) history.replaceState(null, "", address("node", summary.start));
  if (!location.hash && summary.memo) history.replaceState(null, "", address("memo", summary.memo));
  history.scrollRestoration = "manual";
  const display = new Display(source, summary);
  let width = innerWidth;
  addEventListener("hashchange", () => display.draw());
  addEventListener("resize", () => width !== innerWidth && (width = innerWidth, display.draw()));
  listenToSearch();
  listenToSlider();
  listenToKeys();
  addEventListener("pagehide", () => display.leave());
  showState(source, summary);
  if (source.live) follow(display, asked);
  await display.draw();
}

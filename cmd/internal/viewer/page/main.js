// Draws the page that the address names, and again whenever the address or the log changes.
import { all, byId, h, messageOf, pause } from "./dom.js";
import { fileSource, hasPiece } from "./file.js";
import { listenToSearch, showHeader, showState } from "./header.js";
import { listenToKeys } from "./keys.js";
import { liveSource } from "./live.js";
import { memoPage } from "./memo.js";
import { memoryPage } from "./memory.js";
import { nodesPage } from "./nodes.js";
import { overviewPage } from "./overview.js";
import { notePlace } from "./place.js";
import { address, currentRoute } from "./route.js";
import { listenToSlider, prepareSlider } from "./slider.js";
import { storyPage } from "./story.js";
import { restoreTheme } from "./theme.js";

/** @typedef {import("./types.js").Context} Context */

const POLL_MS = 1000;
/** How long a new page waits for its slow parts before it is shown without them. */
const PATIENCE_MS = 200;

/** @param {unknown} error */
function troublePage(error) {
  return h("div", { class: "page absent" },
    h("h1", {}, "Nothing to show"), h("p", {}, messageOf(error)), h("a", { class: "button", href: address("overview") }, "Go to the overview"));
}

/** @param {Context} context */
async function buildPage(context) {
  const build = new Map([["overview", overviewPage], ["nodes", nodesPage], ["node", storyPage], ["memory", memoryPage], ["memo", memoPage]]).get(context.route.page);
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
  /** @type {{hash: string, subject: string} | undefined} */
  shown;
  /** @type {Map<string, number>} How far down each address was left, for the back button. */
  depths = new Map();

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
    main.ariaBusy = "true";
    const { page, showSlider } = await buildPage(context);
    const complete = Promise.all(context.pending);
    await (redrawn ? complete : Promise.race([complete, pause(PATIENCE_MS)]));
    if (turn !== this.turn) return;

    const returnToPlace = notePlace(main);
    const hadFocus = main.contains(document.activeElement);
    if (this.shown) this.depths.set(this.shown.hash, scrollY);
    main.replaceChildren(page);
    showHeader(context);
    showSlider();
    context.mounted.forEach((measure) => measure());
    if (redrawn) returnToPlace();
    else scrollTo(0, history.state === "seen" ? this.depths.get(hash) ?? 0 : 0);
    if (hadFocus && !main.contains(document.activeElement)) (all(".root", main)[0] ?? main).focus({ preventScroll: true });
    if (history.state !== "seen" && !redrawn) history.replaceState("seen", "");
    this.shown = { hash, subject };
    main.dataset.shown = hash;
    await complete;
    if (turn === this.turn) main.ariaBusy = null;
  }

  /** Follows the log. A page that is hidden, or whose text is being selected, waits. */
  async follow() {
    for (let trouble = "", began = performance.now(); ; showState(this.source, this.summary, trouble)) {
      // A page that is slow to work out rests as long, so that watching an agent does not take a core from it.
      await pause(Math.max(POLL_MS, performance.now() - began));
      began = performance.now();
      if (document.hidden || getSelection()?.type === "Range" && byId("main").contains(getSelection()?.anchorNode ?? null)) continue;
      try {
        const summary = await this.source.summary();
        const stale = trouble !== "" || summary.version !== this.summary.version;
        [this.summary, trouble] = [summary, ""];
        if (stale) await this.draw();
      } catch (error) {
        trouble = messageOf(error);
      }
    }
  }
}

export async function start() {
  restoreTheme();
  const source = hasPiece("summary") ? fileSource() : liveSource();
  const summary = await source.summary().catch((error) => byId("main").replaceChildren(troublePage(error)));
  byId("main").ariaBusy = null;
  if (!summary) return void (source.live && setTimeout(() => location.reload(), 5 * POLL_MS));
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
  showState(source, summary);
  await display.draw();
  if (source.live) display.follow();
}

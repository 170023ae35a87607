// Keeps the reader's place when a page is drawn again, returned to or reloaded: what is focused, unfolded and scrolled.
import { all } from "./dom.js";

/**
 * @typedef {object} Place
 * @property {number} top
 * @property {[key: string, nth: number] | null} focused
 * @property {[string | undefined, boolean][]} unfolded
 * @property {[string | undefined, {left: number, top: number, atEnd: boolean}][]} scrolled
 */

/** @param {Element} element */
function focusKey(element) {
  return element.getAttribute("data-key") ?? element.getAttribute("href") ?? element.closest("[data-open], [data-scroll]")?.getAttribute("data-open") ?? "";
}

/**
 * @param {HTMLElement} within
 * @param {string} key
 */
function keyed(within, key) {
  return all("[data-key], a[href], summary", within).filter((element) => focusKey(element) === key);
}

/**
 * @param {HTMLElement} within
 * @returns {Place}
 */
export function notePlace(within) {
  const active = /** @type {HTMLElement} */ (document.activeElement);
  const key = within.contains(active) ? focusKey(active) : "";
  return {
    top: scrollY,
    focused: key ? [key, keyed(within, key).indexOf(active)] : null,
    unfolded: all("[data-open]", within).map((element) => [element.dataset.open, element.hasAttribute("open")]),
    scrolled: all("[data-scroll]", within).map((element) => [element.dataset.scroll, {
      left: element.scrollLeft, top: element.scrollTop, atEnd: element.scrollLeft + element.clientWidth >= element.scrollWidth - 2,
    }]),
  };
}

/**
 * @param {HTMLElement} within
 * @param {Place} place
 */
export function returnToPlace(within, { top, focused, ...place }) {
  const [unfolded, scrolled] = [new Map(place.unfolded), new Map(place.scrolled)];
  for (const element of all("[data-open]", within)) element.toggleAttribute("open", unfolded.get(element.dataset.open) ?? element.hasAttribute("open"));
  for (const element of all("[data-scroll]", within)) {
    const was = scrolled.get(element.dataset.scroll);
    // A timeline that was at its end follows new runs.
    if (!was || element.dataset.scroll === "timeline" && was.atEnd) continue;
    element.scrollTo(was.left, was.top);
  }
  scrollTo(0, top);
  if (focused) keyed(within, focused[0])[focused[1]]?.focus({ preventScroll: true });
}

/** Names the present step of the browser's history, for as long as that lasts. */
export function historyStep() {
  if (typeof history.state !== "number") history.replaceState(Math.random(), "");
  return `foldlog-place ${history.state}`;
}

/**
 * @param {string} step
 * @param {Place} place
 */
export function keepPlace(step, place) {
  try {
    sessionStorage.setItem(step, JSON.stringify(place));
  } catch {
    // A browser may give a page no storage; it then opens at the top.
  }
}

/**
 * @param {string} step
 * @returns {Place | null}
 */
export function keptPlace(step) {
  try {
    return JSON.parse(sessionStorage.getItem(step) ?? "null");
  } catch {
    return null;
  }
}

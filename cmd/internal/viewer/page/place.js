// Keeps the reader's place when a page is drawn again: what is focused, unfolded and scrolled.
import { all } from "./dom.js";

/**
 * Notes the place, and returns the function that goes back to it.
 * @param {HTMLElement} within
 */
export function notePlace(within) {
  const active = /** @type {HTMLElement} */ (document.activeElement);
  const focused = within.contains(active) ? active.dataset.key : undefined;
  const unfolded = new Map(all("[data-open]", within).map((element) => [element.dataset.open, element.hasAttribute("open")]));
  const scrolled = new Map(all("[data-scroll]", within).map((element) => [element.dataset.scroll, {
    left: element.scrollLeft, top: element.scrollTop, atEnd: element.scrollLeft + element.clientWidth >= element.scrollWidth - 2,
  }]));
  const top = scrollY;
  return () => {
    for (const element of all("[data-open]", within)) element.toggleAttribute("open", unfolded.get(element.dataset.open) ?? element.hasAttribute("open"));
    for (const element of all("[data-scroll]", within)) {
      const was = scrolled.get(element.dataset.scroll);
      // A timeline that was at its end follows new runs.
      if (!was || element.dataset.scroll === "timeline" && was.atEnd) continue;
      element.scrollTo(was.left, was.top);
    }
    scrollTo(0, top);
    if (focused) all("[data-key]", within).find((element) => element.dataset.key === focused)?.focus({ preventScroll: true });
  };
}

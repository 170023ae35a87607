// Keyboard use. The dialog in index.html lists the keys.
import { all, byId } from "./dom.js";
import { slideToChange } from "./slider.js";
import { switchTheme } from "./theme.js";

const TARGETS = "[data-arrows] :is(a[href], [tabindex])";

/** @param {HTMLElement} target */
function isReachable(target) {
  return !target.matches("details:not([open]) > :not(summary)");
}

/** @param {1 | -1} step */
export function focusNext(step) {
  const targets = all(TARGETS).filter((target) => target.getAttribute("tabindex") !== "-1" && isReachable(target));
  const at = targets.findIndex((target) => target === document.activeElement);
  targets[at < 0 ? 0 : at + step]?.focus();
}

/**
 * Moves the focus to the nearest target in a direction, and says whether there was one.
 * @param {Element} from
 * @param {number[]} direction
 */
function focusTowards(from, [dx, dy]) {
  const middle = (/** @type {Element} */ element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return [x + width / 2, y + height / 2];
  };
  const [x0, y0] = middle(from);
  const [nearest] = all(TARGETS, from.closest("[data-arrows]") ?? document).filter(isReachable).map((target) => {
    const [x, y] = middle(target);
    const ahead = (x - x0) * dx + (y - y0) * dy;
    const aside = Math.abs((x - x0) * dy + (y - y0) * dx);
    return { target, ahead, cost: dx ? 4 * ahead + aside : ahead + 4 * aside };
  }).filter(({ ahead }) => ahead > 4).sort((a, b) => a.cost - b.cost);
  nearest?.target.focus();
  return Boolean(nearest);
}

function showKeys() {
  /** @type {HTMLDialogElement} */ (byId("keys")).showModal();
}

export function listenToKeys() {
  const arrows = new Map([["ArrowLeft", [-1, 0]], ["ArrowRight", [1, 0]], ["ArrowUp", [0, -1]], ["ArrowDown", [0, 1]]]);
  const actions = new Map(Object.entries({
    "/": () => byId("search").focus(), "?": showKeys, t: switchTheme, j: () => focusNext(1), k: () => focusNext(-1),
    "[": () => slideToChange(-1), "]": () => slideToChange(1),
  }));
  all("#top nav a").forEach((link, i) => actions.set(String(i + 1), () => void (link.hidden || link.click())));
  byId("help").addEventListener("click", showKeys);
  addEventListener("keydown", (event) => {
    const target = /** @type {Element} */ (event.target);
    const direction = arrows.get(event.key);
    // Some layouts type [ and ] with Alt or AltGr.
    const chord = event.metaKey || event.ctrlKey !== event.altKey && (event.ctrlKey || !"[]".includes(event.key));
    if (chord || target.closest("#search, dialog")) return;
    if (direction && target.closest("[data-arrows]") && focusTowards(target, direction)) event.preventDefault();
    if (!actions.has(event.key)) return;
    event.preventDefault();
    actions.get(event.key)?.();
  });
}

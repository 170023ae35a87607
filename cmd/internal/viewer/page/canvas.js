// Draws a diagram: cards as links that the keyboard can reach, and curves between them.
import { STAGES } from "./diagram.js";
import { h, styled, svg } from "./dom.js";
import { layOut } from "./layout.js";
import { badge, kindClass, kindLabel } from "./status.js";
import { count, nameOf, number, plural, ranked, words } from "./words.js";

/** @typedef {import("./diagram.js").Card} Card */
/** @typedef {import("./layout.js").Slot} Slot */

const CARD_WIDTH = { least: 116, snug: 140, most: 264 };
const SCROLL_BAR = 15;
const GUTTER = { least: 20, most: 96 };

/** @param {Card} card */
function cardElement(card) {
  const { node, crowd, role, href, hidden = 0 } = card;
  const kind = node?.kind ?? crowd?.kind ?? "";
  const element = h(href ? "a" : "div", {
    class: `card ${kindClass(kind)} ${crowd ? "crowd" : role ? "" : "root"}`, href: href || null, tabindex: !href && 0,
    title: node && `${nameOf(node)}\n${node.id}`, "data-key": card.key,
  });
  if (node) {
    element.append(
      h("span", { class: "role" }, role && role + " ", kindLabel(kind, card.noun)),
      h("span", { class: "name" }, nameOf(node)),
      h("span", { class: "tags" }, badge(node.status), node.facts && h("span", { class: "more" }, node.facts.join(", ")), node.cut && h("span", { class: "more" }, "goes on…")));
  } else if (crowd) {
    const noun = words(kind) || "missing node";
    element.append(
      h("span", { class: "name" }, `${href ? "+ " : ""}${number(hidden)} more ${hidden === 1 ? noun : plural(noun)}`),
      h("span", { class: "role" }, href ? `${number(crowd.total)} in all` : "not listed here"),
      h("span", { class: "tags" }, ranked(crowd.statuses).map(([status, n]) => badge(status, `${number(n)} ${status}`))));
  }
  return element;
}

/**
 * @param {import("./types.js").Context} context
 * @param {import("./diagram.js").Diagram} diagram
 * @param {{stage: (stage: number) => string, dashes: string}} legend
 */
export function canvas(context, { cards, links, undrawn }, legend = { stage: (stage) => STAGES[stage], dashes: "linked by the order of the log, not by a relation" }) {
  const columns = [...Map.groupBy(cards, (card) => `${card.stage} ${card.shift}`).values()].sort(([a], [b]) => a.stage - b.stage || a.shift - b.shift);
  const elements = cards.map(cardElement);
  const headings = columns.map(([card], i) => h("span", {}, columns[i - 1]?.[0].stage !== card.stage && legend.stage(card.stage)));
  const wires = svg("svg", { class: "wires", "aria-hidden": "true" });
  const sheet = h("div", { class: "sheet" }, wires, elements);
  const stages = h("div", { class: "stages", "aria-hidden": "true" }, headings);
  const scroller = h("div", { class: "canvas", role: "group", "aria-label": "Diagram", "data-arrows": "", "data-scroll": "canvas" }, stages, sheet);

  context.mounted.push(() => {
    const measureRoom = () => scroller.clientWidth - 2 * parseFloat(getComputedStyle(scroller).paddingLeft);
    // A diagram that does not fit beside the panel goes above it. There is room for a scroll bar either way.
    if (columns.length * (CARD_WIDTH.snug + GUTTER.least) > measureRoom()) scroller.closest(".story")?.classList.add("wide");
    const room = measureRoom() - SCROLL_BAR;
    const within = (/** @type {typeof GUTTER} */ { least, most }, /** @type {number} */ value) => Math.floor(Math.min(most, Math.max(least, value)));
    const width = within(CARD_WIDTH, (room - (columns.length - 1) * (columns.length > 6 ? GUTTER.least : 34)) / columns.length);
    const gutter = within(GUTTER, (room - columns.length * width) / Math.max(1, columns.length - 1));
    const left = (/** @type {number} */ column) => column * (width + gutter);
    for (const element of [...elements, ...headings]) element.style.width = `${width}px`;
    const slots = new Map(cards.map((card, i) => [card, /** @type {Slot} */ ({
      column: columns.findIndex(([first]) => first.stage === card.stage && first.shift === card.shift), height: elements[i].offsetHeight, y: 0, near: [],
    })]));
    const slotOf = (/** @type {Card} */ card) => /** @type {Slot} */ (slots.get(card));
    const { routes, height } = layOut([...slots.values()], links.map((link) => [slotOf(link.from), slotOf(link.to)]));
    cards.map(slotOf).forEach((slot, i) => styled(elements[i], { left: `${left(slot.column)}px`, top: `${slot.y - slot.height / 2}px` }));
    styled(sheet, { width: `${left(columns.length) - gutter}px`, height: `${height}px` });
    styled(stages, { width: sheet.style.width, gap: `${gutter}px` });
    const paths = routes.map((route, i) => svg("path", { d: curve(route, left, width), class: links[i].implied && "implied" }));
    wires.append(...paths);
    links.forEach(({ arrow, from, to }) => {
      if (!arrow) return;
      const [tip, tail] = arrow === "to" ? [slotOf(to), slotOf(from)] : [slotOf(from), slotOf(to)];
      const [x, back] = tail.column < tip.column ? [left(tip.column), -7] : [left(tip.column) + width, 7];
      wires.append(svg("path", { class: "tip", d: `M${x} ${tip.y}l${back} -4v8z` }));
    });
    cards.forEach((card, i) => lightUp(elements[i], paths.filter((_, n) => links[n].from === card || links[n].to === card)));
    const root = slotOf(cards[0]);
    // The end of the story is shown, as far as its own card stays in view.
    const middle = root.y + sheet.offsetTop;
    scroller.scrollTo(left(root.column), middle + root.height < scroller.clientHeight ? 0 : middle - scroller.clientHeight / 2);
  });
  const notes = [
    links.some((link) => link.implied) && h("span", { class: "dashes" }, legend.dashes),
    undrawn > 0 && h("span", {}, `${count(undrawn, "more step")} not drawn`),
  ];
  return h("figure", {}, scroller, notes.some(Boolean) && h("figcaption", {}, notes));
}

/**
 * @param {Slot[]} route
 * @param {(column: number) => number} left
 * @param {number} width
 */
function curve([first, ...rest], left, width) {
  let [x, y] = [left(first.column) + width, first.y];
  let path = `M${x} ${y}`;
  if (rest[0].column === first.column) return `${path}C${x + 22} ${y - 10} ${x + 22} ${rest[0].y + 10} ${x} ${rest[0].y}`;
  rest.forEach((slot, i) => {
    const middle = (x + left(slot.column)) / 2;
    path += `C${middle} ${y} ${middle} ${slot.y} ${left(slot.column)} ${slot.y}`;
    [x, y] = [left(slot.column) + width, slot.y];
    if (i < rest.length - 1) path += `H${x}`;
  });
  return path;
}

/**
 * @param {HTMLElement} element
 * @param {Element[]} paths
 */
function lightUp(element, paths) {
  for (const type of ["pointerenter", "pointerleave", "focus", "blur"]) {
    element.addEventListener(type, () => paths.forEach((path) => path.classList.toggle("lit", type === "pointerenter" || type === "focus")));
  }
}

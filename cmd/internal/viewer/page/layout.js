// Places cards in columns so that links are short, cross little, and pass between cards and never behind one.

/** @typedef {{column: number, height: number, y: number, near: Slot[]}} Slot A card, or the gap by which links cross a column. y is its middle. */

const SLOT_GAP = 12;
const GAP_HEIGHT = 2;
const SLACK = 80;
const FIRST_SCREEN = 560;

/**
 * Gives each slot its y, and returns the slots that each link runs through, from left to right.
 * @param {Slot[]} cards
 * @param {[Slot, Slot][]} links
 * @returns {{routes: Slot[][], height: number}}
 */
export function layOut(cards, links) {
  /** @type {Slot[][]} */
  const columns = [];
  for (const card of cards) (columns[card.column] ??= []).push(card);
  /** @type {Map<Slot, Slot[]>} The links from one card share their gaps. */
  const gaps = new Map();
  const routes = links.map(([from, to]) => {
    const route = [from];
    const own = gaps.get(from) ?? [];
    gaps.set(from, own);
    for (let step = Math.sign(to.column - from.column), column = from.column + step; column !== to.column; column += step) {
      if (!own[column]) columns[column].push((own[column] = { column, height: GAP_HEIGHT, y: 0, near: [] }));
      route.push(own[column]);
    }
    route.push(to);
    for (let i = 1; i < route.length && from.column !== to.column; i++) {
      if (route[i].near.includes(route[i - 1])) continue;
      route[i].near.push(route[i - 1]);
      route[i - 1].near.push(route[i]);
    }
    return from.column > to.column ? route.reverse() : route;
  });

  // Work outwards from the first card, each column following the one before; then let all settle.
  const home = cards[0].column;
  const outwards = columns.map((_, i) => i).sort((a, b) => Math.abs(a - home) - Math.abs(b - home));
  const tallest = Math.max(...columns.map(heightOf)) + SLACK;
  // Beside an expanded hub, the other columns stay at the top, where reading starts.
  const fanned = columns.flat().some((slot) => slot.near.length > 12);
  for (let round = 0; round < 12; round++) {
    for (const i of outwards) {
      const inward = (/** @type {Slot} */ slot) => slot.near.filter((other) => Math.abs(other.column - home) < Math.abs(i - home));
      // The last round pulls the links straight.
      const pulling = (/** @type {Slot} */ slot) => (round === 0 || round === 11 && slot.height === GAP_HEIGHT ? inward(slot) : slot.near);
      settle(columns[i], pulling, round < 6, -tallest / 2, (fanned ? Math.max(FIRST_SCREEN, heightOf(columns[i])) : tallest) - tallest / 2);
    }
  }
  const slots = columns.flat();
  const top = Math.min(...slots.map((slot) => slot.y - slot.height / 2));
  for (const slot of slots) slot.y = Math.round(slot.y - top);
  return { routes, height: Math.max(...slots.map((slot) => slot.y + slot.height / 2)) };
}

/** @param {Slot[]} column */
function heightOf(column) {
  return column.reduce((height, slot) => height + slot.height + SLOT_GAP, 0);
}

/**
 * Moves each slot of a column as near to its neighbours as it can get without overlap.
 * @param {Slot[]} column
 * @param {(slot: Slot) => Slot[]} pulling
 * @param {boolean} reorder
 * @param {number} top
 * @param {number} bottom The column keeps between these.
 */
function settle(column, pulling, reorder, top, bottom) {
  const wanted = new Map(column.map((slot) => {
    const ys = pulling(slot).map((other) => other.y);
    return [slot, ys.length ? Math.round(ys.reduce((a, b) => a + b) / ys.length) : slot.y];
  }));
  const want = (/** @type {Slot} */ slot) => wanted.get(slot) ?? 0;
  if (reorder) column.sort((a, b) => want(a) - want(b));
  /** @type {{slots: Slot[], height: number, pull: number}[]} Slots that touch; pull sums where each would have the block's top. */
  const blocks = [];
  const topOf = (/** @type {typeof blocks[0]} */ block) => block.pull / block.slots.length;
  for (const slot of column) {
    let block = { slots: [slot], height: slot.height + SLOT_GAP, pull: want(slot) - slot.height / 2 };
    for (let above = blocks.at(-1); above && topOf(above) + above.height > topOf(block); above = blocks.at(-1)) {
      above.pull += block.pull - above.height * block.slots.length;
      above.height += block.height;
      above.slots.push(...block.slots);
      block = above;
      blocks.pop();
    }
    blocks.push(block);
  }
  let [y, below] = [top, heightOf(column)];
  for (const block of blocks) {
    y = Math.min(Math.max(y, topOf(block)), bottom - below);
    below -= block.height;
    for (const slot of block.slots) {
      slot.y = y + slot.height / 2;
      y += slot.height + SLOT_GAP;
    }
  }
}

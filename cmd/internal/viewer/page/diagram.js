// Turns a story into cards and links, each card at its stage of the causal spine.
import { address, changed, nodeAddress, stepAddress } from "./route.js";

/**
 * @typedef {object} Card
 * @property {string} key
 * @property {number} stage
 * @property {number} shift Columns to the side of its stage, where a card leads to another of the same stage.
 * @property {string} role How it bears on the card that it was reached from.
 * @property {string} href Empty if it leads nowhere.
 * @property {import("./types.js").Brief & {cut?: boolean}} [node]
 * @property {string} [noun] What to call the node, if not by its kind.
 * @property {import("./types.js").Crowd} [crowd] A card has a node or a crowd.
 * @property {number} [hidden] How many of the crowd have no card.
 */
/** @typedef {{from: Card, to: Card, implied: boolean, arrow?: "to" | "from"}} Link An arrow points at one of the ends. */
/** @typedef {{cards: Card[], links: Link[], undrawn: number}} Diagram The first card is the story's own. */

export const STAGES = ["Goal", "Plan", "Problem", "Diagnosis", "Change", "Result", "Aftermath"];
const STAGE_OF_KIND = new Map([
  ["goal", 0], ["run", 1], ["task", 1], ["frame", 1], ["failure", 2], ["observation", 3], ["hypothesis", 3], ["tool_call", 3], ["model_call", 3],
  ["patch", 4], ["file", 5], ["eval", 5], ["decision", 5], ["approval_request", 5], ["fact", 6],
]);
const AFTERMATH = 6;
const MOST_CARDS = 600;

/** @param {import("./types.js").Crowd} crowd */
function crowdName(crowd) {
  return ` ${crowd.role} ${crowd.kind}`;
}

/**
 * How many of a crowd the address asks to see, as in open=20+served+by+task.
 * @param {import("./route.js").Route} route
 * @param {import("./types.js").Crowd} crowd
 */
export function openedCount(route, crowd) {
  return parseInt(route.params.getAll("open").find((value) => value.replace(/^\d+/, "") === crowdName(crowd)) ?? "0");
}

/**
 * Tells whether a step came in the wake of a patch, as the failure that a run records once its patch is rejected.
 * @param {import("./types.js").Brief} patch
 * @param {import("./types.js").Brief} other
 */
function inWake(patch, other) {
  return patch.kind === "patch" && [2, 3].includes(STAGE_OF_KIND.get(other.kind) ?? 0) && other.origin.seq > patch.origin.seq;
}

/**
 * @param {import("./route.js").Route} route
 * @param {import("./types.js").Story} story
 * @param {Map<import("./types.js").Crowd, import("./types.js").Step[] | null>} opened The members of the crowds that were expanded.
 * @returns {Diagram}
 */
export function diagramOf(route, story, opened) {
  const afterPatch = story.why.some((section) => section.steps?.some((step) => !step.rel && inWake(step, story.node)));
  /** @type {Card} */
  const root = { key: "node " + story.node.id, node: story.node, role: "", href: "", shift: 0, stage: afterPatch ? AFTERMATH : STAGE_OF_KIND.get(story.node.kind) ?? 4 };
  const cards = new Map([[root.key, root]]);
  /** @type {Link[]} */
  const links = [];
  let undrawn = 0;

  /** @type {(parent: Card, step: import("./types.js").Step) => {stage: number, shift: number}} */
  const placeOf = (parent, step) => {
    const stage = !step.rel && parent.node && inWake(parent.node, step) ? AFTERMATH : STAGE_OF_KIND.get(step.kind) ?? parent.stage;
    return { stage, shift: stage !== parent.stage ? 0 : parent.shift + (step.incoming || !step.rel ? 1 : -1) };
  };

  /** @type {(parent: Card, step: import("./types.js").Step) => void} */
  const addStep = (parent, step) => {
    const key = "node " + step.id;
    if (!cards.has(key) && cards.size >= MOST_CARDS) return void undrawn++;
    const card = cards.get(key) ?? { key, node: step, role: step.role, href: stepAddress(route, step), ...placeOf(parent, step) };
    cards.set(key, card);
    links.push({ from: parent, to: card, implied: !step.rel });
    addBranch(card, step);
  };

  /** @type {(parent: Card, crowd: import("./types.js").Crowd, listed: import("./types.js").Step[]) => void} */
  const addCrowd = (parent, crowd, listed) => {
    const members = opened.get(crowd);
    const steps = members?.map((member) => listed.find((step) => step.id === member.id) ?? member) ?? [...listed].reverse();
    steps.forEach((step) => addStep(parent, step));
    if (steps.length >= crowd.total) return;
    const open = Math.max(20, 2 * steps.length) + crowdName(crowd);
    const others = route.params.getAll("open").filter((value) => value.replace(/^\d+/, "") !== crowdName(crowd));
    const exhausted = members === null || (members !== undefined && members.length < openedCount(route, crowd));
    const more = cards.size >= MOST_CARDS ? address("nodes", "", { kind: crowd.kind }) : changed(route, { open: [...others, open] });
    const href = parent !== root ? nodeAddress(route, parent.node?.id ?? "", { open }) : exhausted ? "" : more;
    const card = { key: `crowd ${parent.key}${crowdName(crowd)}`, crowd, hidden: crowd.total - steps.length, role: crowd.role, href, ...placeOf(parent, listed[0]) };
    cards.set(card.key, card);
    links.push({ from: parent, to: card, implied: !listed[0].rel });
  };

  /** @type {(parent: Card, branch: import("./types.js").Subtree) => void} */
  const addBranch = (parent, { steps, crowds }) => {
    const crowdOf = (/** @type {import("./types.js").Step} */ step) => crowds?.find((crowd) => crowd.role === step.role && crowd.kind === step.kind);
    for (const [group, listed] of Map.groupBy(steps ?? [], (step) => crowdOf(step) ?? step)) {
      if ("total" in group) addCrowd(parent, group, listed);
      else addStep(parent, group);
    }
  };

  for (const section of story.why) {
    const from = section.from ? cards.get("node " + section.from) : root;
    if (from) addBranch(from, section);
  }
  return { cards: [...cards.values()], links, undrawn };
}

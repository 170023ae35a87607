// Follows the log, and says "Live" only while the page is known to show its end.
import { byId, messageOf, pause } from "./dom.js";
import { showState } from "./header.js";

/**
 * @typedef {object} Follower
 * @property {import("./types.js").Source} source
 * @property {import("./types.js").Summary} summary
 * @property {() => Promise<void>} draw
 */

const POLL_MS = 1000;
/** The page is live if it was up to date this recently. */
const LIVE_MS = 3000;
/** A page that is slow to work out rests as long, so that watching an agent does not take a core from it; but no longer than this. */
const MOST_REST_MS = 2000;

/** @returns {boolean} */
function isSelecting() {
  const selection = getSelection();
  return selection?.type === "Range" && byId("main").contains(selection.anchorNode);
}

/**
 * Draws the page again whenever the log changes. A page that is hidden does not ask, and one whose text is selected is not drawn.
 * @param {Follower} display
 * @param {number} currentAt When the summary that is shown was asked for.
 * @returns {Promise<never>}
 */
export async function follow(display, currentAt) {
  let trouble = "";
  let delay = "";
  const tell = () => showState(display.source, display.summary, trouble || (Date.now() - currentAt > LIVE_MS ? delay || "catching up" : ""));
  // The clock, and not an answer, ends "Live": a server that has stalled sends none.
  setInterval(tell, POLL_MS / 4);
  document.addEventListener("visibilitychange", tell);
  for (let rest = POLL_MS; ;) {
    await pause(rest);
    const asked = Date.now();
    rest = POLL_MS;
    if (document.hidden) continue;
    try {
      delay = "waiting for the server";
      const summary = await display.source.summary();
      const answered = Date.now();
      const stale = trouble !== "" || summary.version !== display.summary.version;
      delay = stale && isSelecting() ? "paused while text is selected" : "";
      if (delay) continue;
      display.summary = summary;
      if (stale) await display.draw();
      [currentAt, trouble] = [asked, ""];
      rest = answered - asked > LIVE_MS ? 0 : Math.max(POLL_MS - (Date.now() - asked), Math.min(MOST_REST_MS, Date.now() - answered));
    } catch (error) {
      trouble = messageOf(error);
    }
    tell();
  }
}

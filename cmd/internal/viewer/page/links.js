// Keeps links from leading nowhere. A record may name what was never recorded, and a file may have left it out.
import { all } from "./dom.js";

/** So many ids fit in one question to a server. */
const IDS_AT_ONCE = 400;

/**
 * Turns each link to something that the source lacks into plain text.
 * @param {import("./types.js").Source} source
 * @param {HTMLElement} within
 * @returns {Promise<void>}
 */
export async function unlinkLacking(source, within) {
  // A listing of the source has only what the source has.
  const links = all("a[href]", within).filter((link) => !link.closest("[data-listed]"));
  await Promise.all(["node", "memo", "file"].map(async (page) => {
    const start = `#/${page}/`;
    const byId = Map.groupBy(links.filter((link) => link.getAttribute("href")?.startsWith(start)),
      (link) => decodeURIComponent((link.getAttribute("href") ?? "").slice(start.length).split("?")[0]));
    const ids = [...byId.keys()];
    for (let i = 0; i < ids.length; i += IDS_AT_ONCE) {
      const lacking = await source.lacking(page, ids.slice(i, i + IDS_AT_ONCE)).catch(() => []);
      for (const link of lacking.flatMap((id) => byId.get(id) ?? [])) {
        link.removeAttribute("href");
        link.classList.add("lacking");
        link.title = `${link.title}\n${source.live ? "There is no page for this." : "This file has no page for this."}`.trim();
      }
    }
  }));
}

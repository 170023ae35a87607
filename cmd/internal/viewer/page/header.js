// The bar at the top: tabs, the search box, and notices about the data.
import { all, byId, h, visible } from "./dom.js";
import { focusNext } from "./keys.js";
import { address, changed, currentRoute, replaceAddress } from "./route.js";
import { number, when } from "./words.js";

function searchInput() {
  return /** @type {HTMLInputElement} */ (byId("search"));
}

/**
 * The page on which a search from another page shows its results.
 * @param {string} page
 */
function searchedFrom(page) {
  if (["files", "file"].includes(page)) return "files";
  return ["memory", "memo"].includes(page) ? "memory" : "nodes";
}

export function listenToSearch() {
  const input = searchInput();
  let timer = 0;
  const search = () => {
    const route = currentRoute();
    if (route.page === searchedFrom(route.page)) replaceAddress(changed(route, { q: input.value, limit: "" }));
    else location.hash = address(searchedFrom(route.page), "", { q: input.value });
    timer = 0;
  };
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(search, 120);
  });
  input.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    if (event.key === "Escape") {
      event.preventDefault();
      clearTimeout(timer);
      [timer, input.value] = [0, ""];
      if (currentRoute().params.has("q")) search();
      input.blur();
    }
    if (event.key !== "ArrowDown" && event.key !== "Enter") return;
    event.preventDefault();
    if (timer === 0) focusNext(1);
  });
  // The box follows the address, but not against what is being typed.
  const follow = () => timer === 0 && (input.value = currentRoute().params.get("q") ?? "");
  addEventListener("hashchange", follow);
  follow();
}

/** @param {import("./types.js").Context} context */
export function showHeader({ summary, route, title }) {
  document.title = visible(`${title.slice(0, 80)} · ${summary.agent} · foldlog`);
  byId("agent").textContent = visible(summary.agent);
  searchInput().placeholder = "Search " + searchedFrom(route.page);
  byId("files-tab").hidden = !summary.project;
  for (const tab of all("#top nav a")) tab.ariaCurrent = tab.dataset.pages?.split(" ").includes(route.page) ? "page" : null;
  byId("notices").replaceChildren(...[
    summary.left_out.length > 0 && `This file leaves out ${summary.left_out.join("; ").replace(/\b\d{4,}\b/g, (n) => number(Number(n)))}. “foldlog view --serve” has no such bounds.`,
    summary.at && `This is the history as it stood at ${summary.at}, without the memory.`,
    ...summary.warnings.map((warning) => `Warning: ${warning}.`),
  ].filter(Boolean).map((text) => h("p", {}, text)));
}

/**
 * Says how fresh the page is.
 * @param {import("./types.js").Source} source
 * @param {import("./types.js").Summary} summary
 * @param {string} trouble Why a live page is not up to date, if it is not.
 */
export function showState(source, summary, trouble = "") {
  const state = byId("state");
  const text = trouble ? "Not up to date: " + visible(trouble) : source.live ? "Live" : summary.events ? `As of ${when(summary.last_ms)} UTC` : "";
  if (state.textContent !== text) Object.assign(state, { textContent: text, title: text, className: trouble ? "bad" : source.live ? "good" : "" });
}

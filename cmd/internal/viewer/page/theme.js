// Light and dark. The page follows the system until the reader chooses.
import { byId } from "./dom.js";

export function switchTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  try {
    localStorage.setItem("foldlog-theme", root.dataset.theme);
  } catch {
    // A browser may give a file no storage; the choice then lasts as long as the page.
  }
}

export function restoreTheme() {
  byId("theme").addEventListener("click", switchTheme);
  try {
    document.documentElement.dataset.theme = localStorage.getItem("foldlog-theme") ?? "";
  } catch {
    // As above.
  }
}

// Numbers, times and names as people read them. Times are UTC, as on the command line.

/** @param {number} n */
export function number(n) {
  return n.toLocaleString("en-US");
}

/** @param {string} name A kind, a relation or a status. */
export function words(name) {
  return name.replaceAll("_", " ");
}

/** @param {string} noun */
export function plural(noun) {
  if (noun.endsWith("sis")) return noun.slice(0, -2) + "es";
  if (/[^aeiou]y$/.test(noun)) return noun.slice(0, -1) + "ies";
  return noun + (/(ch|sh|s)$/.test(noun) ? "es" : "s");
}

/**
 * @param {number} n
 * @param {string} noun
 */
export function count(n, noun) {
  return `${number(n)} ${n === 1 ? noun : plural(noun)}`;
}

/** @param {number | null} rate */
export function percent(rate) {
  if (rate === null) return "–";
  // Only all is 100%, and only none is 0%.
  return `${rate > 0 && rate < 1 ? Math.min(99, Math.max(1, Math.round(100 * rate))) : 100 * rate}%`;
}

/** @param {number} ms */
export function when(ms) {
  const date = new Date(ms);
  return isNaN(date.getTime()) ? "an unknown time" : date.toISOString().replace(/T(..:..).*/, " $1");
}

/** @param {number} ms */
export function day(ms) {
  return new Date(ms).toLocaleDateString("en-US", { month: "short", day: "numeric", timeZone: "UTC" });
}

/**
 * Lists counts, the largest first.
 * @param {Record<string, number>} counts
 */
export function ranked(counts) {
  return Object.entries(counts).sort((a, b) => b[1] - a[1] || a[0].localeCompare(b[0]));
}

/** @param {Record<string, number>} counts */
export function sum(counts) {
  return Object.values(counts).reduce((a, b) => a + b, 0);
}

/**
 * Names a node, with commit ids shortened.
 * @param {import("./types.js").Brief} node
 */
export function nameOf(node) {
  return (node.title || node.details?.[0])?.replace(/\b([0-9a-f]{10})[0-9a-f]{30}\b/g, "$1") || (node.kind === "file" ? node.id.replace(/^file:/, "") : node.id);
}

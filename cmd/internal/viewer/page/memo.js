// The page of one fact or entity: its text, its neighbourhood and its versions.
import { canvas } from "./canvas.js";
import { h } from "./dom.js";
import { headlineOf } from "./memory.js";
import { neighbourhood } from "./neighbourhood.js";
import { part, propList } from "./panel.js";
import { pageTitle, quote } from "./prose.js";
import { address, changed } from "./route.js";
import { badge, kindLabel } from "./status.js";
import { count, when, words } from "./words.js";

/** @typedef {import("./types.js").Memo} Memo */

/** @param {import("./types.js").Context} context */
export async function memoPage(context) {
  const { route, source } = context;
  const memo = await source.memo(route.id);
  const [headline, rest] = headlineOf(memo);
  const hops = Math.min(3, Math.max(1, Number(route.params.get("hops")) || 2));
  const ended = route.params.has("ended");
  const legend = { stage: () => "", dashes: "a relation that has ended" };
  /** @type {(label: string, current: boolean, changes: import("./route.js").Params) => HTMLElement} */
  const choice = (label, current, changes) => h("a", { class: "chip", href: changed(route, changes), "aria-current": current && "true", "data-key": label }, label);
  context.title = headline;
  const detailed = memo.props.length + memo.versions.length > 0;
  const link = h("a", { class: "id", href: address("memo", memo.name), title: "The link to this" }, memo.name);
  return h("div", { class: detailed ? "story" : "story alone" },
    h("div", { class: "told" },
      h("div", { class: "heading" },
        h("div", { class: "tags" }, kindLabel(memo.entity ? "entity" : "fact", memo.kind), badge(memo.state),
          Boolean(memo.conflicts?.length) && badge("Conflicted", "has a conflicting version"),
          (memo.tags ?? []).map((tag) => h("a", { href: address("memory", "", { tag }) }, "#" + tag))),
        pageTitle(headline), originLine(memo), !detailed && link),
      standing(memo),
      rest && h("p", { class: "quote body" }, rest),
      memo.links.length > 0 && [
        h("div", { class: "chips" }, [1, 2, 3].map((n) => choice(count(n, "hop"), n === hops, { hops: n })), choice("with ended relations", ended, { ended: ended ? "" : 1 })),
        canvas(context, await neighbourhood(source, memo, hops, ended), legend), relations(memo)]),
    detailed && h("aside", { class: "panel", "aria-label": "Details", "data-scroll": "panel" },
      link,
      memo.props.length > 0 && part("Fields", propList(memo.props, "field")),
      memo.versions.length > 0 && part("Versions", h("ol", { class: "history" }, memo.versions.map((version) => h("li", {},
        h("div", { class: "tags" }, h("b", {}, version.kind === "retraction" ? "retraction" : version.state), h("time", {}, when(version.ts_ms))),
        quote([version.title, version.text].filter(Boolean).join("\n"), version.name)))))));
}

/**
 * Says what should be read in place of a fact, or why it is in doubt.
 * @param {Memo} memo
 */
function standing({ state, live, review }) {
  return [
    live.length > 0 && h("p", { class: "callout wait" }, state === "live" ? "This is live too: " : "This no longer stands. The live version is: ",
      live.map((card, i) => [i ? "; " : "", h("a", { href: address("memo", card.name), "data-key": "live " + card.name }, headlineOf(card)[0])]).flat()),
    state === "live" && Boolean(review?.length) && h("p", { class: "callout wait" }, h("b", {}, "Needs review. "), "The run that taught this had a patch reverted since: ",
      (review ?? []).map((id, i) => [i ? ", " : "", h("a", { href: address("node", id) }, id)]).flat(), ". Supersede or forget the fact to settle it."),
  ];
}

/** @param {Memo} memo */
function originLine({ entity, also, ts_ms }) {
  const time = ts_ms > 0 ? ` on ${when(ts_ms)} UTC` : "";
  if (entity) return h("p", {}, `Last changed${time}`, also?.length ? `. Also called ${also.join(", ")}` : "");
  return h("p", {}, `Learned${time}`, (also ?? []).map((id, i) => [i ? ", " : " from ", id.startsWith("event_") ? id : h("a", { href: address("node", id) }, id)]));
}

/** @param {Memo} memo */
function relations({ name, links, more_links }) {
  const sections = [...Map.groupBy(links, (link) => (link.reverse ? "Incoming" : "Outgoing"))].map(([title, group]) =>
    h("section", {}, h("h2", {}, title), h("ul", {}, group.map((link) => {
      const other = link.reverse ? link.from : link.to;
      const end = h("a", { href: address("memo", other) }, link.label || other);
      const type = h("span", { class: "role" }, link.reverse ? ` ${words(link.type)} this ` : `${words(link.type)} `);
      return h("li", {}, h("div", {}, link.reverse ? [end, type] : [type, end, " "], badge(link.status)), link.note && quote(link.note, name + link.id));
    }))));
  return h("div", { class: "prose" }, sections, more_links > 0 && h("p", { class: "empty" }, `and ${count(more_links, "more relation")}; “foldlog entity show” lists them all`));
}

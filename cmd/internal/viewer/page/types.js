// The shapes of the answers, as the Go files of package viewer define them.

/**
 * @typedef {{event_id: string, ts_ms: number, actor: {kind: string, id: string}, run_id: string, seq: number}} Origin
 * @typedef {{id: string, kind: string, status: string, title: string, facts?: string[], details?: string[], origin: Origin}} Brief
 * @typedef {{role: string, kind: string, total: number, statuses: Record<string, number>, omitted: number}} Crowd
 * @typedef {{steps: Step[] | null, crowds?: Crowd[]}} Subtree
 * @typedef {Brief & Subtree & {role: string, rel: string, incoming: boolean, repeated?: boolean, cut?: boolean}} Step
 * @typedef {Subtree & {title: string, from?: string}} Section
 * @typedef {[path: string, text: string]} Prop
 * @typedef {Origin & {op: string, props: Prop[]}} Change
 * @typedef {{kind: string, uri: string, summary: string, stored: string}} Artifact
 * @typedef {{text: string, note: string}} Content
 * @typedef {{role: string, kind: string, steps: Step[]}} Members
 * @typedef {{reason?: string, by?: string, undone_by?: string}} Verdict
 * @typedef {Brief & Verdict & {members?: string}} Row
 * @typedef {{items: Row[], total: number}} Listing
 * @typedef {{calls: number, input_tokens: number, output_tokens: number, known_cost: number, unpriced_calls: number}} Usage
 * @typedef {{name: string, lower_is_better: boolean, evals: number, first: number, last: number, regressions: number, means: number[]}} ScoreTrend
 * @typedef {{stats: Track, series: number, failures: number, cost: string, days: {day: string, usage: Usage, cost: string}[], note: string}} Account
 * @typedef {{start: number, end: number, patch: string, run: string, prompt: string, basis: string, text: string, work: Row | null}} Stretch
 * @typedef {{q: string, kind: string, status: string, limit: number}} Query
 * @typedef {{id: string, stop: number, task: string, outcome: string, result: string, start_ms: number, end_ms: number}} Run
 * @typedef {{since_ms: number, until_ms: number, patches: number, promoted: number}} Period
 */

/**
 * @typedef {object} Story
 * @property {Brief} node
 * @property {Verdict} verdict
 * @property {string} usage
 * @property {{finished: boolean, error?: string, redacted: boolean, replayed: boolean, bodies: string[]} | null} step
 * @property {{id: string, task: string, outcome: string, open: boolean} | null} run
 * @property {Section[]} why
 * @property {{expected: string, verdict: string, shown: string, eval: string}[] | null} effects
 * @property {Prop[]} props
 * @property {Artifact[]} artifacts
 * @property {Content | null} document
 * @property {Change[]} history
 * @property {number} earlier
 */

/**
 * @typedef {object} Moment A story at one stop of the slider.
 * @property {number} first
 * @property {number[]} marks
 * @property {number} stop
 * @property {Story | null} story
 * @property {boolean} [leftOut] The story is absent because the file does not hold it.
 */

/**
 * @typedef {object} Track
 * @property {string} goal
 * @property {number} runs
 * @property {number} open_runs
 * @property {Record<string, number>} patches
 * @property {Record<string, number>} evals
 * @property {number | null} promotion_rate
 * @property {number | null} eval_pass_rate
 * @property {Period[]} trend
 * @property {number} reverted
 * @property {number} undoing
 * @property {ScoreTrend[] | null} scores
 * @property {Usage} usage
 * @property {string} [cost]
 */

/**
 * @typedef {object} Summary
 * @property {string} version
 * @property {string} agent
 * @property {string} start
 * @property {string} memo
 * @property {string} at
 * @property {number} events
 * @property {number} last_ms
 * @property {Record<string, number>} kinds
 * @property {number} stops
 * @property {{name: string, since: string}[]} periods
 * @property {string} project
 * @property {string[]} warnings
 * @property {string[]} left_out
 */

/**
 * @typedef {{name: string, entity: boolean, kind: string, title: string, text: string, tags: string[] | null, also: string[] | null, ts_ms: number, review: string[] | null}} MemoryCard
 * @typedef {{q: string, kind: string, tag: string, entities: boolean, review: boolean, limit: number}} CardQuery
 * @typedef {{facts: number, entities: number, review: number} & Record<"kinds" | "types" | "tags", Record<string, number>>} Facets
 * @typedef {{id: string, from: string, type: string, to: string, note: string, status: string, since_ms: number, until_ms?: number, reverse: boolean, label: string}} Relation
 * @typedef {MemoryCard & {state: string}} MemoVersion
 * @typedef {MemoVersion & {conflicts: string[] | null, props: Prop[], versions: MemoVersion[], live: MemoryCard[], links: Relation[], more_links: number}} Memo
 */

/**
 * @typedef {object} Source Where answers come from: a server, or the page's own file.
 * @property {boolean} live
 * @property {() => Promise<Summary>} summary
 * @property {(period: string, series: number) => Promise<Account>} report It has at least so many trends of scores, unless they were left out.
 * @property {(period: string, name: string, limit: number) => Promise<Listing>} list
 * @property {(goal: string) => Promise<Track>} track
 * @property {(kind: string) => Promise<Record<string, number>>} statuses
 * @property {(page: string, ids: string[]) => Promise<string[]>} lacking
 * @property {(q: string, limit: number) => Promise<{items: {path: string, patches: number}[], total: number}>} files
 * @property {(path: string) => Promise<Stretch[]>} blame
 * @property {(page: number) => Promise<Run[] | null>} runs Null for a page that was left out.
 * @property {(id: string, at: string) => Promise<Moment>} story
 * @property {(id: string, at: string, crowd: Crowd, limit: number) => Promise<Step[] | null>} crowd Null if it was left out.
 * @property {(query: Query) => Promise<{items: Row[], more: boolean}>} search
 * @property {(hash: string) => Promise<Content>} content
 * @property {() => Promise<Facets>} facets
 * @property {(query: CardQuery) => Promise<{items: MemoryCard[], total: number}>} cards
 * @property {(name: string) => Promise<Memo>} memo
 */

/**
 * @typedef {object} Context What a page is built from.
 * @property {Source} source
 * @property {Summary} summary
 * @property {import("./route.js").Route} route
 * @property {Promise<unknown>[]} pending Parts of the page that are still to come.
 * @property {(() => void)[]} mounted Run once the page is in the document and can be measured.
 * @property {string} title
 * @property {Moment} [moment] Set by a page that wants the slider.
 */

export {};

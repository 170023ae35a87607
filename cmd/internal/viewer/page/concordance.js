// Searches an exported file by the terms of the search index, which concordance.go packed.

/**
 * @typedef {object} Packed
 * @property {Record<string, number[]>} docs
 * @property {Record<string, string[]>} terms
 * @property {Record<string, string[]>} endings
 * @property {string[]} stop
 */

const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Hangul}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}ー";
const UNSPACED_RUN = new RegExp(`^[${UNSPACED}]`, "u");
const QUERY_WORD = new RegExp(
  `[${UNSPACED}]+|\\p{L}(?:\\+\\+|#)(?!\\p{L})|(?:(?![${UNSPACED}])[\\p{L}\\p{N}\\p{M}])+(?:['’](?:[stdm]|re|ve|ll)(?!\\p{L}))?|\\p{So}`, "giu");
/** A term that no document has is taken as the start of longer ones, if it has this many letters. */
const LEAST_START = 4;

export class Concordance {
  /** @param {Packed} packed */
  constructor({ docs, terms, endings, stop }) {
    this.docs = new Map(Object.entries(docs));
    this.terms = new Map(Object.entries(terms));
    this.endings = Object.entries(endings);
    this.stop = new Set(stop);
  }

  /**
   * Cuts a text into words. A script without spaces gives each pair of characters.
   * @param {string} text
   * @returns {string[]}
   */
  split(text) {
    const found = (text.normalize("NFKC").replace(/(?<!\p{L})\.net\b|(?<=\basp)\.net\b/giu, " dotnet").match(QUERY_WORD) ?? []).flatMap((word) => {
      const characters = UNSPACED_RUN.test(word) ? word.match(/\P{M}\p{M}*/gu) ?? [] : [];
      return characters.length > 2 ? characters.slice(1).map((second, i) => characters[i] + second) : [word];
    });
    const telling = found.filter((word) => /^(IT|US|WHO|CAN|May)$/.test(word) || !this.stop.has(word.toLowerCase().replace(/['’].*/, "")) && !/['’]t$/i.test(word));
    return telling.length > 0 ? telling : found;
  }

  /**
   * Returns the terms that stand for a word in some document.
   * @param {string} word
   * @returns {string[]}
   */
  termsOf(word) {
    const spelling = word.toLowerCase();
    const bare = spelling.replace(/['’].*/, "").normalize("NFKD").replace(/[\u0300-\u036f]/g, "").normalize("NFC");
    const stems = this.terms.get(spelling) ?? this.terms.get(bare) ?? (this.docs.has(spelling) ? [spelling] : this.guess(bare));
    const known = stems.filter((term) => this.docs.has(term));
    if (known.length > 0) return known;
    const starts = stems.filter((stem) => stem.length >= LEAST_START && !/\d/.test(stem));
    return [...this.docs.keys()].filter((term) => starts.some((start) => term.startsWith(start)) && !/\d/.test(term));
  }

  /**
   * Returns what the stem of a word may be, going by the endings of those in the file.
   * @param {string} word
   * @returns {string[]}
   */
  guess(word) {
    const fitting = /\d/.test(word) ? [] : this.endings.filter(([ending]) => word.endsWith(ending) && word.length - ending.length >= 3);
    const stems = fitting.flatMap(([ending, others]) => others.map((other) => word.slice(0, -ending.length) + other));
    // A plural has the stem of its singular, which may have an ending of its own.
    const singular = /[^s\d]s$/.test(word) && word.length > 3 ? word.slice(0, -1) : "";
    return [word, ...stems.filter((stem) => !this.stop.has(stem)), ...singular ? this.terms.get(singular) ?? this.guess(singular) : []];
  }

  /**
   * Returns the numbers of the documents that have a word, or a part of a name such as parseHeader.
   * @param {string} word
   * @returns {Set<number>}
   */
  having(word) {
    const whole = this.termsOf(word);
    const isExact = /\d/.test(word) && whole.length > 0 || /^[0-9a-f]{7,}$/i.test(word);
    const parts = isExact ? [] : word.split(/(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})|(?<=\D)(?=\d)|(?<=\d)(?=\D)/u);
    const terms = [...whole, ...parts.filter((part) => part !== word && part.length > 1 && !this.stop.has(part.toLowerCase())).flatMap((part) => this.termsOf(part))];
    return new Set(terms.flatMap((term) => {
      let doc = 0;
      return (this.docs.get(term) ?? []).map((gap) => (doc += gap));
    }));
  }

  /**
   * Scores the documents that have any word of a query. A rarer word counts for more.
   * @param {string} query
   * @param {number} total How many documents there are.
   * @returns {Map<number, number>}
   */
  find(query, total) {
    /** @type {Map<number, number>} */
    const scores = new Map();
    for (const word of new Set(this.split(query))) {
      const docs = this.having(word);
      for (const doc of docs) scores.set(doc, (scores.get(doc) ?? 0) + Math.log(1 + total / docs.size));
    }
    return scores;
  }

  /**
   * Returns the documents that have every word of a name.
   * @param {string} name
   * @returns {number[]}
   */
  naming(name) {
    const [first = [], ...rest] = this.split(name).map((word) => this.having(word));
    return [...first].filter((doc) => rest.every((docs) => docs.has(doc)));
  }

  /**
   * Returns a name's terms as one text, in which those of a part of the name can be looked for.
   * @param {string} name
   * @returns {string}
   */
  phrase(name) {
    return ` ${this.split(name).map((word) => this.termsOf(word)[0] ?? word.toLowerCase()).join(" ")} `;
  }
}

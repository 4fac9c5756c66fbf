// A document as the page holds it: its words, what was found for each, and its chains.
// All offsets count code points, as they do in results.

const CASES = ["ga", "o", "ni", "ga2"];
const POINTING = [...CASES, "bridging"]; // the relations whose answers point at a span or a referent
const RELATIONS = [...POINTING, "coreference"];

const inTextOrder = (a, b) => a.start - b.start || b.end - a.end;
const contains = (outer, inner) => outer.start <= inner.start && inner.end <= outer.end;
const overlaps = (a, b) => a.start < b.end && b.start < a.end;
const offsetsOf = ({ start, end }) => ({ start, end });
const exactKey = (span) => `${span.start}:${span.end}`;
const isInText = (answer) => answer.start !== undefined;

/** Return the index of the last item for which `isBefore` holds, or -1. Such items must come first. */
function lastIndexWhere(items, isBefore) {
  let low = 0;
  let high = items.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isBefore(items[middle])) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** A part of the text that can have answers. One word may be a predicate, a bridging anaphor and a mention at once. */
class Word {
  constructor(span) {
    this.start = span.start;
    this.end = span.end;
    this.predicate = null; // these three are spans, each with the edges that the result gives it
    this.anaphor = null;
    this.mention = null;
    this.chain = null;
    this.isRechained = false; // whether an edit has changed its chain, or the name of its chain
    this.answers = Object.fromEntries(POINTING.map((relation) => [relation, []]));
    this.checked = new Set(); // the relations that a person has decided
  }

  /** Return the word's answers in one of the POINTING relations that the threshold lets through. */
  shown(relation, threshold) {
    return this.answers[relation].filter((answer) => this.checked.has(relation) || (answer.score ?? 1) >= threshold);
  }

  hasArguments(threshold) {
    return CASES.some((relation) => this.shown(relation, threshold).length > 0);
  }

  /** Return the words of this word's chain that the threshold lets through, or none if it is not among them. */
  shownChain(threshold) {
    const members = this.chain?.shown(threshold) ?? [];
    return members.includes(this) ? members : [];
  }
}

/** The mentions of one entity. `fields` are those of a cluster in results: name, referent, speaker and parts. */
class Chain {
  constructor(number, fields) {
    this.number = number;
    this.fields = fields;
    this.members = [];
  }

  /** Whether even the first mention refers to something: to the author, say, or to several things together. */
  get isAnchored() {
    return Boolean(this.fields.referent || this.fields.parts?.length);
  }

  /** Return the members whose links reach the threshold. One mention alone is no chain. */
  shown(threshold) {
    const linked = this.members.filter((word, place) => {
      const needsNoLink = place === 0 && !this.fields.referent;
      return needsNoLink || word.checked.has("coreference") || (word.mention.score ?? 1) >= threshold;
    });
    return linked.length > 1 || this.isAnchored ? linked : [];
  }
}

class Doc {
  /** `data` is one of the documents that zarengine.view.page writes into the page. */
  constructor(data, number) {
    this.number = number;
    this.key = data.key;
    this.row = data.row;
    this.gold = data.gold ?? null;
    this.text = data.row.text ?? "";
    this.isJapanese = data.phrases !== undefined;
    this.phrases = data.phrases?.map(([start, head, end]) => ({ start, head, end }));
    this.version = 0; // rises with each change, so that what was computed before can be told from what is current
    this.edits = [];
    this.reset();
  }

  get characters() {
    this.cachedCharacters ??= /[\ud800-\udfff]/.test(this.text) ? Array.from(this.text) : this.text;
    return this.cachedCharacters;
  }

  slice(span) {
    const part = this.characters.slice(span.start, span.end);
    return Array.isArray(part) ? part.join("") : part;
  }

  /** The spans that a click can choose where nothing was found: Japanese phrases, or runs of letters and digits. */
  get plainSpans() {
    this.cachedSpans ??= this.isJapanese ? outermost(this.phrases) : letterRuns(this.characters);
    return this.cachedSpans;
  }

  /** Go back to the answers that the page was made with. */
  reset() {
    this.version += 1;
    this.words = new Map();
    this.chains = [];
    this.isComplete = this.row.complete === true;
    for (const { arguments: found, ...span } of this.row.predicates) {
      const word = this.assign(span, "predicate");
      for (const argument of found) word.answers[argument.case].push({ ...argument });
    }
    for (const { anaphor, antecedent, ...rest } of this.row.bridges) {
      this.assign(anaphor, "anaphor").answers.bridging.push({ ...antecedent, ...rest });
    }
    for (const { mentions, ...fields } of this.row.clusters) {
      const chain = this.newChain(fields);
      for (const mention of mentions.toSorted(inTextOrder)) {
        const word = this.assign({ ...mention }, "mention");
        word.chain = chain;
        chain.members.push(word);
      }
    }
    for (const label of this.row.checked ?? []) this.keep(label).checked.add(label.relation);
  }

  newChain(fields) {
    this.chains.push(new Chain(this.chains.length + 1, fields));
    return this.chains.at(-1);
  }

  /** Return the Japanese phrase that holds a span's last character. Training knows a span by that phrase. */
  phraseOf(span) {
    return this.phrases?.[lastIndexWhere(this.phrases, (phrase) => phrase.head < span.end)];
  }

  keyOf(span) {
    return this.words.has(exactKey(span)) ? exactKey(span) : (this.phraseOf(span)?.head ?? exactKey(span));
  }

  /** Return the word that a span stands for. If nothing is known of it, it is a new one that is not kept. */
  wordAt(span) {
    return this.words.get(this.keyOf(span)) ?? new Word(this.phraseOf(span) ?? span);
  }

  /** Return the word that a span stands for, and keep it so that it can be changed. */
  keep(span) {
    const word = this.wordAt(span);
    this.words.set(this.keyOf(span), word);
    return word;
  }

  /** Return the word of a span, which becomes its `role`: predicate, anaphor or mention. */
  assign(span, role) {
    let key = this.keyOf(span);
    const taken = this.words.get(key)?.[role];
    if (taken && exactKey(taken) !== exactKey(span)) key = exactKey(span);
    if (!this.words.has(key)) this.words.set(key, new Word(span));
    const word = this.words.get(key);
    word[role] = span;
    word.start = Math.min(word.start, span.start);
    word.end = Math.max(word.end, span.end);
    return word;
  }

  isChecked(word, relation) {
    return this.isComplete || word.checked.has(relation);
  }

  /** Whether a person has decided anything in the document. */
  get isLabelled() {
    return this.isComplete || this.edits.length > 0 || this.row.checked?.length > 0;
  }

  sentenceNumber(span) {
    return lastIndexWhere(this.row.sentences, (sentence) => sentence.start <= span.start);
  }

  /** Return a span with the text and the speaker that results give one. */
  described(span) {
    const speaker = this.row.sentences[this.sentenceNumber(span)]?.speaker;
    return { ...offsetsOf(span), text: this.slice(span), speaker };
  }

  /** Return every span that the arrow keys stop at, in order. */
  get stops() {
    if (this.cachedStops?.version !== this.version) {
      const plain = this.plainSpans.filter((span) => !this.words.has(this.keyOf(span)));
      this.cachedStops = { version: this.version, spans: [...this.words.values(), ...plain].sort(inTextOrder) };
    }
    return this.cachedStops.spans;
  }

  /** Return what a click on a piece of text means: the smallest word with answers around it, or else the plain one. */
  stopAround(piece) {
    const around = this.stops.filter((stop) => contains(stop, piece));
    around.sort((a, b) => (b instanceof Word) - (a instanceof Word) || a.end - a.start - (b.end - b.start));
    return around[0];
  }
}

/** Leave out the phrases that are only the first part of the next one's compound. */
function outermost(phrases) {
  return phrases.filter((phrase, at) => !(phrases[at + 1]?.start <= phrase.start));
}

function letterRuns(characters) {
  const runs = [];
  for (let offset = 0; offset < characters.length; offset++) {
    if (!/[\p{L}\p{M}\p{N}]/u.test(characters[offset])) continue;
    if (runs.at(-1)?.end === offset) runs.at(-1).end += 1;
    else runs.push({ start: offset, end: offset + 1 });
  }
  return runs;
}

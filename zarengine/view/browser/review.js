// What there is to see in a document at a threshold: its answers, how they stand against gold, and search hits.

const UNSURE_BELOW = 0.7;

/**
 * Return {answers, misses}. An answer is {word, relation, answer, isLink, isChecked, isWrong}; every mention is one,
 * but the first of a chain is no link. A miss is one of the document's gold answers.
 */
function review(doc, threshold) {
  if (doc.reviewed?.version !== doc.version || doc.reviewed.threshold !== threshold) {
    const answers = [...pointingAnswers(doc, threshold), ...mentionAnswers(doc, threshold)];
    doc.reviewed = { version: doc.version, threshold, answers, misses: missesOf(doc, answers) };
  }
  return doc.reviewed;
}

function* pointingAnswers(doc, threshold) {
  for (const word of doc.words.values()) {
    for (const relation of POINTING) {
      if (word.answers[relation].length === 0) continue;
      const isChecked = doc.isChecked(word, relation);
      for (const answer of word.shown(relation, threshold)) {
        yield { word, relation, answer, isLink: true, isChecked, isWrong: answer.right === false };
      }
    }
  }
}

/** Against gold chains, a mention is right if another shown mention of its chain is of the same gold entity. */
function* mentionAnswers(doc, threshold) {
  for (const chain of doc.chains) {
    const members = chain.shown(threshold);
    const byEntity = Map.groupBy(members, (word) => word.mention.goldEntity);
    for (const [place, word] of members.entries()) {
      const answer = word.mention;
      const isAlone = answer.goldEntity !== undefined && byEntity.get(answer.goldEntity).length === 1;
      const isWrong = !answer.isGiven && (answer.right === false || isAlone);
      const isLink = place > 0 || chain.isAnchored;
      yield { word, relation: "coreference", answer, isLink, isChecked: doc.isChecked(word, "coreference"), isWrong };
    }
  }
}

/** A gold answer is missed unless a shown answer finds it, or a person has since given an answer in its place. */
function missesOf(doc, answers) {
  if (!doc.gold) return [];
  const found = new Set(answers.filter((item) => !item.isWrong).map((item) => item.answer.finds));
  const place = (span, relation) => `${doc.keyOf(span)} ${relation}`;
  const given = new Set(answers.filter((item) => item.answer.isGiven).map((item) => place(item.word, item.relation)));
  return doc.gold.filter((gold, number) => !found.has(number) && !given.has(place(gold, gold.relation)));
}

const isOpen = (item) => item.isLink && !item.isChecked;
const finding = (item) => ({ span: item.word, score: item.answer.score ?? 1 });

/** Each filter returns a document's findings of one sort, as {span, score}. */
const FILTERS = {
  unchecked: (doc, { answers }) => answers.filter(isOpen).map(finding),
  unsure: (doc, { answers }) => answers.filter(isOpen).map(finding).filter(({ score }) => score < UNSURE_BELOW),
  checked(doc) {
    const words = doc.isLabelled ? [...doc.words.values()] : [];
    return words.filter((word) => doc.isComplete || word.checked.size > 0).map((word) => ({ span: word, score: 1 }));
  },
  misses: (doc, { misses }) => misses.map((miss) => ({ span: miss, score: 1 })),
  falseAlarms: (doc, { answers }) => answers.filter((item) => item.isWrong).map(finding),
};

function findings(doc, filter, threshold) {
  const reviewed = review(doc, threshold);
  reviewed.findings ??= {};
  reviewed.findings[filter] ??= FILTERS[filter](doc, reviewed);
  return reviewed.findings[filter];
}

/** Return text as it is searched: case, and the width of letters and kana, make no difference. */
const folded = (text) => text.normalize("NFKD").toLowerCase();

/** Yield where a folded query is in folded text. か is not found in が, which folds to か and a mark. */
function* occurrences(text, query) {
  for (let at = text.indexOf(query); at >= 0; at = text.indexOf(query, at + query.length)) {
    if (!/[\u3099\u309a]/.test(text.charAt(at + query.length))) yield at;
  }
}

function matches(doc, query) {
  if (query === "") return true;
  doc.searched ??= folded([doc.row.id, doc.row.title, doc.row.error, doc.text].join("\n"));
  return !occurrences(doc.searched, query).next().done;
}

/** Return the spans of a document's text that match a folded query. */
function searchHits(doc, query) {
  if (query === "") return [];
  if (doc.hits?.query !== query) {
    const parts = Array.from(doc.characters, folded);
    const sources = parts.flatMap((part, offset) => Array(part.length).fill(offset));
    const spans = Array.from(occurrences(parts.join(""), query), (at) => ({
      start: sources[at],
      end: sources[at + query.length - 1] + 1,
    }));
    doc.hits = { query, spans };
  }
  return doc.hits.spans;
}

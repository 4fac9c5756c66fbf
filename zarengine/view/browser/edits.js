// Corrections. Each is a small record: {action, span, threshold, ...}. A document is its first answers and the list of
// its edits, so undoing and reloading both replay that list. An edit notes the threshold at which it was made, because
// a person decides on what is shown: answers that were hidden are dropped, and never taken for right.

const ACTIONS = {
  /** What is shown for the word in these relations is right. */
  accept(doc, word, { relations, threshold }) {
    for (const relation of relations) settle(doc, word, relation, threshold);
  },

  acceptChain(doc, word, { threshold }) {
    for (const member of word.shownChain(threshold)) markChecked(member);
    dropHiddenMentions(doc, word.chain, threshold);
  },

  /** All that is shown in the document is right, and nothing is missing. */
  acceptDocument(doc, _word, { threshold }) {
    for (const chain of doc.chains) dropHiddenMentions(doc, chain, threshold);
    for (const word of doc.words.values()) {
      for (const relation of POINTING) settle(doc, word, relation, threshold);
      markChecked(word);
    }
    doc.isComplete = true;
  },

  /** The word's answer is the target, a span or a referent. With `adds`, it is one more answer, as in "A and B". */
  point(doc, word, { relation, target, adds, threshold }) {
    settle(doc, word, relation, threshold);
    const role = relation === "bridging" ? "anaphor" : "predicate";
    word[role] ??= doc.described(word);
    const answer = newAnswer(doc, word, target);
    const isSame = (other) => (other.referent ?? doc.keyOf(other)) === (answer.referent ?? doc.keyOf(answer));
    const kept = adds ? word.answers[relation].filter((other) => !isSame(other)) : [];
    word.answers[relation] = [...kept, word.answers[relation].find(isSame) ?? answer];
  },

  /** The answer at this `place` is wrong. Without a place, the word has no answer in the relation. */
  remove(doc, word, { relation, place, threshold }) {
    settle(doc, word, relation, threshold);
    word.answers[relation] = place === undefined ? [] : word.answers[relation].toSpliced(place, 1);
  },

  /** An argument in the predicate's own sentence is stated for it and not omitted, or the other way round. */
  toggleKind(doc, word, { relation, place, threshold }) {
    settle(doc, word, relation, threshold);
    const answer = word.answers[relation][place];
    answer.kind = answer.kind === "overt" ? "intra" : "overt";
  },

  /** The word refers to the same as the target. The first mention of a chain takes its whole chain along. */
  link(doc, word, { target, threshold }) {
    const other = target.referent ? null : doc.keep(target);
    dropHiddenMentions(doc, word.chain, threshold);
    dropHiddenMentions(doc, other?.chain, threshold);
    const chain = other ? chainOf(doc, other) : chainOfReferent(doc, word, target.referent);
    const leads = word.chain?.members[0] === word && !word.chain.fields.referent;
    if (word.chain !== chain) moveMentions(doc, leads ? word.chain.members : [word], chain);
    // A label says what a mention refers back to, so it belongs to the later of the two.
    const later = other && inTextOrder(word, other) < 0 ? other : word;
    markChecked(later);
    later.mention.isGiven = true;
  },

  /** The word does not belong in its chain. */
  unlink(doc, word, { threshold }) {
    dropHiddenMentions(doc, word.chain, threshold);
    const [first, second] = word.chain?.members ?? [];
    if (first === word && second && !word.chain.isAnchored) markChecked(second); // it is the link that was wrong
    moveMentions(doc, [word], null);
    markChecked(word);
  },

  /** The word and the later mentions of its chain are another entity. */
  split(doc, word, { threshold }) {
    dropHiddenMentions(doc, word.chain, threshold);
    const { members } = word.chain;
    moveMentions(doc, members.slice(members.indexOf(word)), doc.newChain({}));
    markChecked(word);
  },
};

function applyEdit(doc, edit) {
  ACTIONS[edit.action](doc, doc.keep(edit.span), edit);
  doc.edits.push(edit);
  doc.version += 1;
}

/** Make a document what its first answers and these edits give. */
function replay(doc, edits) {
  doc.reset();
  doc.edits = [];
  for (const edit of edits) applyEdit(doc, edit);
}

/** Make what is shown for a word in one relation a label. A person's answer has the score 1. */
function settle(doc, word, relation, threshold) {
  if (relation === "coreference") {
    dropHiddenMentions(doc, word.chain, threshold);
    markChecked(word);
    return;
  }
  word.answers[relation] = word.shown(relation, threshold);
  for (const answer of word.answers[relation]) answer.score = 1;
  word.checked.add(relation);
}

function markChecked(word) {
  word.checked.add("coreference");
  if (word.mention) word.mention.score = 1;
}

function newAnswer(doc, word, target) {
  const given = { score: 1, isGiven: true };
  if (target.referent) {
    const speaker = meantSpeaker(doc, word, target.referent);
    const person = { author: "I", reader: "you" }[target.referent];
    return { ...given, referent: target.referent, kind: "exophora", speaker, person };
  }
  const antecedent = doc.wordAt(target);
  const span = doc.described(antecedent.mention ?? doc.phraseOf(antecedent) ?? antecedent);
  return { ...given, ...span, kind: likelyKind(doc, word, span), entity: antecedent.chain?.fields.name };
}

/** Guess an argument's kind. The page has no syntax, so in one sentence it goes by whether a predicate lies between. */
function likelyKind(doc, word, span) {
  if (doc.sentenceNumber(span) !== doc.sentenceNumber(word)) return "inter";
  const gap = { start: Math.min(span.end, word.end), end: Math.max(span.start, word.start) };
  return [...doc.words.values()].some((other) => other.predicate && contains(gap, other)) ? "intra" : "overt";
}

/** Return who "I" or "you" is at a word of a dialogue. "You" is known only between two speakers. */
function meantSpeaker(doc, word, referent) {
  const { speaker } = doc.described(word);
  if (referent === "author") return speaker;
  const others = new Set(doc.row.sentences.map((sentence) => sentence.speaker));
  others.delete(speaker);
  return referent === "reader" && others.size === 1 ? [...others][0] : undefined;
}

function chainOf(doc, word) {
  if (!word.chain) moveMentions(doc, [word], doc.newChain({}));
  return word.chain;
}

function chainOfReferent(doc, word, referent) {
  const speaker = meantSpeaker(doc, word, referent);
  const known = doc.chains.find(({ fields }) => fields.referent === referent && fields.speaker === speaker);
  return known ?? doc.newChain({ referent, speaker });
}

function dropHiddenMentions(doc, chain, threshold) {
  if (!chain) return;
  const shown = new Set(chain.shown(threshold));
  moveMentions(doc, chain.members.filter((word) => !shown.has(word)), null);
}

/** Move words of one chain, or of none, to another chain or to none. */
function moveMentions(doc, words, chain) {
  if (words.length === 0) return;
  const moved = new Set(words);
  const old = words[0].chain;
  for (const word of moved) {
    word.mention ??= doc.described(doc.phraseOf(word) ?? word);
    word.chain = chain;
  }
  if (chain) chain.members = [...chain.members, ...moved].sort(inTextOrder);
  if (!old) return;
  old.members = old.members.filter((word) => !moved.has(word));
  // A name goes where the mentions that spell it go.
  const spellsName = (word) => word.mention.text === old.fields.name;
  if (words.some(spellsName) && !old.members.some(spellsName)) {
    if (chain) chain.fields.name ??= old.fields.name;
    delete old.fields.name;
    for (const word of old.members) word.isRechained = true;
  }
  for (const word of moved) word.isRechained = true;
}

/** Return the name of what an answer points at. The result's own is out of date once that word's chain has changed. */
function entityOf(doc, answer) {
  const antecedent = isInText(answer) ? doc.wordAt(answer) : null;
  return antecedent?.isRechained ? antecedent.chain?.fields.name : answer.entity;
}

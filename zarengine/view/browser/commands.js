// What the reader can do: select, move, correct, undo and save. Each command changes `view` and calls `update`.

const selectedWord = () => view.selected.doc.wordAt(view.selected);
const possibleRelations = (doc) => (doc.isJapanese ? RELATIONS : ["coreference"]);

function possibleReferents(doc, relation) {
  if (!doc.isJapanese) return [];
  return relation === "coreference" ? ["author", "reader"] : Object.keys(REFERENT_KEYS);
}

/** Return the relations in which a word has something to check. A predicate has all four cases, even the empty ones. */
function foundRelations(word) {
  const relations = word.hasArguments(view.threshold) ? [...CASES] : [];
  if (word.shown("bridging", view.threshold).length > 0) relations.push("bridging");
  if (word.shownChain(view.threshold).length > 0) relations.push("coreference");
  return relations;
}

// Moving

const SLIVER = 20; // pixels; what shows no more than this at the top has been scrolled past

function select(doc, span) {
  view.selected = { doc, ...offsetsOf(doc.wordAt(span)) };
  view.reading = doc;
  view.picking = null;
  update();
  byId("panel").scrollTop = 0;
  reveal(doc, span);
}

function deselect() {
  view.selected = null;
  view.picking = null;
  view.showsKey = false;
  update();
}

function isOnScreen(node) {
  const frame = byId("text").getBoundingClientRect();
  const { top, bottom } = node.getBoundingClientRect();
  return bottom > frame.top + SLIVER && top < frame.bottom;
}

/** Scroll a span into sight, if it is not. */
function reveal(doc, span) {
  const block = doc.blocks.find((candidate) => overlaps(candidate, span));
  if (!block) return;
  drawBlock(block);
  paint();
  const [piece] = piecesOf(block, span);
  piece.scrollIntoView({ block: isOnScreen(piece) ? "nearest" : "center" });
}

/** Return the document where the reader is: the last one moved to, or if that has been scrolled away, the top one. */
function documentInSight() {
  if (view.reading && isOnScreen(view.reading.section)) return view.reading;
  const top = byId("text").getBoundingClientRect().top + SLIVER;
  const passed = lastIndexWhere(view.listed, (doc) => doc.section.getBoundingClientRect().bottom <= top);
  return view.listed[passed + 1];
}

function stepDocument(step) {
  const doc = view.listed[view.listed.indexOf(documentInSight()) + step];
  if (!doc) return;
  view.reading = doc;
  deselect();
  doc.section.scrollIntoView({ block: "start" });
}

/** Return the stop after a span, or the one before it. */
function neighbour(doc, span, step) {
  const isBeyond = (stop) => step * inTextOrder(stop, span) > 0;
  return step > 0 ? doc.stops.find(isBeyond) : doc.stops.findLast(isBeyond);
}

function stepWord(step) {
  if (view.picking) {
    moveCursor(neighbour(view.selected.doc, view.picking.cursor, step));
    return;
  }
  const doc = view.selected?.doc ?? documentInSight();
  if (!doc) return;
  const firstInSight = () => doc.blocks.find((block) => isOnScreen(block.box))?.start ?? 0;
  const from = view.selected ?? { start: firstInSight(), end: Infinity };
  const span = neighbour(doc, from, view.selected ? step : 1);
  if (span) select(doc, span);
}

/** Make the selected span, or the cursor, a word longer or shorter. A Japanese span is known by its last word alone. */
function resize(step) {
  const doc = view.selected?.doc;
  if (!doc || doc.isJapanese) return;
  const { start, end } = view.picking?.cursor ?? view.selected;
  const isBeyond = (word) => step * (word.end - end) > 0 && word.end > start;
  const last = step > 0 ? doc.plainSpans.find(isBeyond) : doc.plainSpans.findLast(isBeyond);
  if (!last) return;
  if (view.picking) moveCursor({ start, end: last.end });
  else select(doc, { start, end: last.end });
}

function stepAlongChain(step) {
  if (!view.selected) return;
  const members = selectedWord().shownChain(view.threshold);
  const member = members.at((members.indexOf(selectedWord()) + step) % members.length);
  if (member) select(view.selected.doc, member);
}

const inQueueOrder = (a, b) => a.score - b.score || a.doc.number - b.doc.number || inTextOrder(a, b);

/** Go to the next or the previous of some places, each a span with a doc and a score, and round again at the end. */
function goToNextOf(places, step, from) {
  places.sort((a, b) => step * inQueueOrder(a, b));
  const place = places.find((candidate) => !from || step * inQueueOrder(candidate, from) > 0) ?? places[0];
  if (place) select(place.doc, place);
  else update(say("nothingLeft"));
  return place;
}

/** Return where the reader is, as a place among others of score 0. */
function readerPlace() {
  const doc = documentInSight();
  if (!doc) return null;
  return view.selected?.doc === doc ? { ...view.selected, score: 0 } : { doc, start: -1, end: -1, score: 0 };
}

/** Go to the next word that the filter finds. Without a filter, that is the next one with an unchecked answer. */
function goToFinding(step) {
  const filter = view.filter === "all" ? "unchecked" : view.filter;
  const places = view.listed.flatMap((doc) => {
    const byWord = Map.groupBy(findings(doc, filter, view.threshold), ({ span }) => doc.keyOf(span));
    return Array.from(byWord.values(), (found) => {
      const score = view.leastSureFirst ? Math.min(...found.map((one) => one.score)) : 0;
      return { doc, ...offsetsOf(doc.wordAt(found[0].span)), score };
    });
  });
  view.lastFinding = goToNextOf(places, step, view.leastSureFirst ? view.lastFinding : readerPlace());
}

function goToHit(step) {
  const placesIn = (doc) => searchHits(doc, view.query).map((hit) => ({ doc, ...offsetsOf(doc.wordAt(hit)), score: 0 }));
  // Finding the hits of a document takes a pass over its characters, so only those around the reader are asked.
  const at = Math.max(0, view.listed.indexOf(documentInSight()));
  const onward = [...view.listed.slice(at + 1), ...view.listed.slice(0, at)];
  const hasHits = (doc) => placesIn(doc).length > 0;
  const nearby = [view.listed[at], step > 0 ? onward.find(hasHits) : onward.findLast(hasHits)].filter(Boolean);
  goToNextOf(nearby.flatMap(placesIn), step, readerPlace());
}

// Correcting

/** Apply one of the ACTIONS to the selected word. */
function edit(action, details = {}) {
  const { doc } = view.selected;
  const order = Math.max(Date.now(), (lastEdited()?.edits.at(-1).order ?? 0) + 1);
  applyEdit(doc, { action, span: offsetsOf(view.selected), threshold: view.threshold, order, ...details });
  storeEdits(doc);
  view.picking = null;
  update();
}

function acceptSelected() {
  if (!view.selected) return;
  const found = foundRelations(selectedWord());
  edit("accept", { relations: found.length > 0 ? found : possibleRelations(view.selected.doc) });
  goToFinding(1);
}

/** Wait for the reader to choose the selected word's answer in a relation. */
function startPicking(relation, adds = false) {
  if (!view.selected || !possibleRelations(view.selected.doc).includes(relation)) return;
  view.picking = { relation, adds, cursor: offsetsOf(view.selected) };
  update();
  byId("text").focus({ preventScroll: true });
}

function stopPicking() {
  view.picking = null;
  update();
}

function moveCursor(span) {
  if (!span) return;
  view.picking.cursor = offsetsOf(span);
  reveal(view.selected.doc, span);
}

/** End picking with a target, which is a span of the selected word's document or {referent}. */
function pick(target) {
  const { relation, adds } = view.picking;
  const { doc } = view.selected;
  if (isInText(target) && doc.keyOf(target) === doc.keyOf(view.selected)) {
    update(say("pickElsewhere"));
  } else if (relation === "coreference") {
    edit("link", { target });
  } else if (isInText(target) && doc.sentenceNumber(target) > doc.sentenceNumber(view.selected)) {
    update(say("pickEarlier")); // no model looks ahead past the sentence, and the scorer counts no such answer
  } else {
    edit("point", { relation, target, adds });
  }
}

function pickNothing() {
  const { relation } = view.picking;
  if (relation === "coreference") edit("unlink");
  else edit("remove", { relation });
}

function lastEdited() {
  const edited = docs.filter((doc) => doc.edits.length > 0);
  return edited.sort((a, b) => a.edits.at(-1).order - b.edits.at(-1).order).at(-1);
}

function undo() {
  const doc = lastEdited();
  if (!doc) return;
  const { span } = doc.edits.at(-1);
  replay(doc, doc.edits.slice(0, -1));
  storeEdits(doc);
  if (view.listed.includes(doc)) select(doc, span);
  update(say("undone"));
}

/** Download the labelled documents. A model is of one language, so each language gets a file of its own. */
function save() {
  const labelled = docs.filter((doc) => doc.isLabelled);
  const byLanguage = Map.groupBy(labelled, (doc) => doc.row.language);
  const names = [];
  for (const [language, own] of byLanguage) {
    names.push(byLanguage.size > 1 ? `corrected-${language}.jsonl` : "corrected.jsonl");
    download(own, names.at(-1));
  }
  update(labelled.length > 0 ? say("saved", names.join(", "), labelled.length) : say("nothingToSave"));
}

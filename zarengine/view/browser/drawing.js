// Draws documents. A text is cut into blocks, which hold plain text until they come near the screen.
// Users' text only ever becomes text nodes and attribute values.

const BLOCK_LENGTH = 1500;
const nearBlocks = new Set();

function element(parent, tag, classes = "", text = "") {
  const made = parent.appendChild(document.createElement(tag));
  if (classes) made.className = classes;
  if (text) made.textContent = text;
  return made;
}

/** Return a mark that is drawn among the words, but is neither copied with them nor found by the browser's search. */
function mark(classes, label, span) {
  const made = document.createElement("span");
  made.className = classes;
  made.dataset.label = label;
  made.owner = span;
  return made;
}

/** Yield the spans of a document's blocks. A block ends at a line end if one is near, or else before a sentence. */
function* blockSpans(doc) {
  const { characters } = doc;
  let start = 0;
  while (characters.length - start > 2 * BLOCK_LENGTH) {
    const earliest = start + BLOCK_LENGTH;
    const lineEnd = characters.slice(earliest, earliest + BLOCK_LENGTH).indexOf("\n");
    const sentenceStart = doc.row.sentences[doc.sentenceNumber({ start: earliest }) + 1]?.start ?? Infinity;
    const end = lineEnd >= 0 ? earliest + lineEnd + 1 : Math.min(sentenceStart, earliest + BLOCK_LENGTH);
    yield { start, end };
    start = end;
  }
  if (start < characters.length) yield { start, end: characters.length };
}

/** Give a document its `section` and its `blocks`, which the observer watches. */
function addSection(doc, parent, observer) {
  const estimate = (length) => `auto ${2.4 * Math.ceil(length / (doc.isJapanese ? 30 : 80))}em`;
  doc.section = element(parent, "section");
  doc.section.doc = doc;
  doc.section.style.containIntrinsicBlockSize = estimate(doc.text.length + 1);
  const heading = element(doc.section, "h2", "", [doc.row.id, doc.row.title].filter(Boolean).join(" · "));
  doc.remark = element(heading, "span", "remark");
  if (doc.row.error) element(doc.section, "p", "error", doc.row.error);
  doc.blocks = Array.from(blockSpans(doc), (span) => {
    const box = element(doc.section, "div", "block");
    box.style.containIntrinsicBlockSize = estimate(span.end - span.start);
    box.block = { ...span, doc, box, paragraph: element(box, "p", "", doc.slice(span)), pieces: [], chips: [] };
    box.block.paragraph.lang = doc.row.language;
    observer.observe(box);
    return box.block;
  });
}

/** Draw a block, unless it is already as the document and the view would have it. */
function drawBlock(block) {
  const { doc } = block;
  const stamp = [doc.version, view.threshold, view.query, document.documentElement.lang].join();
  if (block.stamp === stamp) return;
  if (block.stamp === undefined) drawProsody(block);
  block.stamp = stamp;
  const remarks = [DATA.hasGold && !doc.gold && say("noGold"), doc.isComplete && say("complete")];
  doc.remark.textContent = remarks.filter(Boolean).join(" · ");

  const { answers, misses } = review(doc, view.threshold);
  const own = answers.filter((item) => overlaps(item.word, block));
  const hits = searchHits(doc, view.query).filter((hit) => overlaps(hit, block));
  const turns = turnsIn(block);
  const targets = answers.map((item) => item.answer).filter(isInText);
  const roles = own.flatMap(({ word }) => [word.predicate, word.anaphor].filter(Boolean));
  const parts = doc.chains.flatMap((chain) => chain.fields.parts ?? []);
  block.pieces = cutPieces(block, [doc.stops, doc.plainSpans, targets, roles, parts, misses, hits, turns].flat());

  const marks = new Marks(block);
  for (const turn of turns) marks.addTurn(turn);
  marks.addMentions(own.filter((item) => item.relation === "coreference"));
  for (const miss of misses) marks.addChip("missed", phrase(doc, miss.target, miss.relation), miss, miss);
  for (const item of own) marks.addAnswer(item);
  for (const word of doc.words.values()) {
    if (word.checked.size > 0 && !doc.isComplete) piecesOf(block, word).at(-1)?.classList.add("checked");
  }
  for (const hit of hits) addClass(block, hit, "hit");
  block.chips = marks.chips;
  block.paragraph.replaceChildren(...block.pieces.flatMap((piece) => marks.around(piece)));
}

/** Return the sentences of a block at which another speaker begins. */
function turnsIn(block) {
  const { sentences } = block.doc.row;
  const startsHere = (sentence) => block.start <= sentence.start && sentence.start < block.end;
  return sentences.filter((sentence, at) => startsHere(sentence) && sentence.speaker !== sentences[at - 1]?.speaker);
}

/** Cut a block's text at both edges of each span, into elements that know their own `span`. */
function cutPieces(block, spans) {
  const edges = spans.flatMap((span) => (overlaps(span, block) ? [span.start, span.end] : []));
  const inside = edges.filter((edge) => block.start < edge && edge < block.end);
  const cuts = [...new Set([block.start, ...inside, block.end])].sort((a, b) => a - b);
  return cuts.slice(1).map((end, at) => {
    const piece = document.createElement("span");
    piece.span = { start: cuts[at], end };
    piece.textContent = block.doc.slice(piece.span);
    return piece;
  });
}

function piecesOf(block, span) {
  if (!overlaps(span, block)) return [];
  const first = lastIndexWhere(block.pieces, (piece) => piece.span.end <= span.start) + 1;
  const last = lastIndexWhere(block.pieces, (piece) => piece.span.start < span.end);
  return block.pieces.slice(first, last + 1);
}

function addClass(block, span, name) {
  for (const piece of piecesOf(block, span)) piece.classList.add(name);
}

/** The marks that stand before and after the pieces of one block. */
class Marks {
  constructor(block) {
    this.block = block;
    this.before = new Map(); // by offset
    this.after = new Map();
    this.chips = [];
  }

  around(piece) {
    return [...(this.before.get(piece.span.start) ?? []), piece, ...(this.after.get(piece.span.end) ?? [])];
  }

  putBefore(offset, node) {
    this.before.set(offset, [...(this.before.get(offset) ?? []), node]);
  }

  addTurn(sentence) {
    const { block } = this;
    const startsLine = sentence.start === block.start || block.doc.characters[sentence.start - 1] === "\n";
    if (!startsLine) this.putBefore(sentence.start, document.createElement("br"));
    this.putBefore(sentence.start, mark("speaker", sentence.speaker ?? "?"));
  }

  addChip(classes, label, place, owner) {
    const chip = mark(`chip ${classes}`, label, owner);
    this.putBefore(place.start, chip);
    this.chips.push(chip);
  }

  /** Underline mentions, and end each with its chain's number. Where they nest, the innermost decides a piece's look. */
  addMentions(items) {
    const outerFirst = items.toSorted((a, b) => inTextOrder(a.answer, b.answer));
    for (const [at, { word, answer: mention, isWrong }] of outerFirst.entries()) {
      const hue = (150 + 137.5 * word.chain.number) % 360;
      for (const piece of piecesOf(this.block, mention)) {
        piece.classList.add("mention");
        piece.classList.toggle("wrong", isWrong);
        piece.style.setProperty("--hue", hue);
      }
      const holdsAnother = outerFirst[at + 1]?.answer.start < mention.end;
      if (holdsAnother) this.putBefore(mention.start, mark("bracket", "[", word));
      const closing = holdsAnother ? [mark("bracket", "]", word)] : [];
      const number = mark(isWrong ? "number wrong" : "number", word.chain.number, word);
      this.after.set(mention.end, [...closing, number, ...(this.after.get(mention.end) ?? [])]);
    }
  }

  /** Mark a predicate or an anaphor. An answer that the sentence states gets a chip only if it is wrong. */
  addAnswer({ word, relation, answer, isWrong }) {
    if (relation === "coreference") return;
    const isBridge = relation === "bridging";
    const source = isBridge ? word.anaphor : word.predicate;
    addClass(this.block, source, isBridge ? "anaphor" : "predicate");
    const standsJustBefore = source.start - 1 <= answer.end && answer.end < source.end; // 犯人の凶器, 全国大会
    const isStated = isBridge ? standsJustBefore : answer.kind === "overt";
    if (isStated && !isWrong) return;
    const classes = [isStated ? "stated" : isBridge ? "bridge" : "omitted"];
    if (answer.referent) classes.push("outside");
    if (isWrong) classes.push("wrong");
    this.addChip(classes.join(" "), phrase(this.block.doc, answer, relation), source, word);
  }
}

let painted = []; // [element, class] for all that `paint` has added

/** Highlight the word that is selected or pointed at, and what it is linked to. */
function paint() {
  for (const [node, name] of painted) node.classList.remove(name);
  painted = [];
  const add = (nodes, name) => {
    for (const node of nodes) {
      node.classList.add(name);
      painted.push([node, name]);
    }
  };
  if (view.reading) add([view.reading.section], "reading");
  const place = view.selected ?? view.hovered;
  if (!place) return;
  const { doc } = place;
  const word = doc.wordAt(place);
  const linked = linkedSpans(word);
  for (const block of doc.blocks.filter((block) => block.pieces.length > 0)) {
    add(linked.flatMap((span) => piecesOf(block, span)), "lit");
    add(block.chips.filter((chip) => chip.owner === word), "lit");
    if (view.selected) add(piecesOf(block, word), "selected");
    if (view.picking) add(piecesOf(block, view.picking.cursor), "cursor");
  }
}

function linkedSpans(word) {
  const answers = POINTING.flatMap((relation) => word.shown(relation, view.threshold));
  const mentions = word.shownChain(view.threshold).map((member) => member.mention);
  const parts = mentions.length > 0 ? (word.chain.fields.parts ?? []) : [];
  return [...answers.filter(isInText), ...mentions, ...parts];
}

// The state of the view, the controls around the text, and the events that run commands.

const byId = (id) => document.getElementById(id);
const docs = DATA.documents.map((data, number) => new Doc(data, number));
const view = {
  threshold: 0,
  query: "", // folded
  filter: "all", // or one of FILTERS
  leastSureFirst: false,
  listed: docs, // the documents that pass the search and the filter, in the order shown
  reading: null, // the document that the reader last moved to
  selected: null, // {doc, start, end}
  hovered: null, // the same, for the word under the pointer
  hoveredSpoken: null, // the word under the pointer in a line of prosody
  picking: null, // {relation, adds, cursor}, while the reader chooses an answer for the selected word
  lastFinding: null, // how far the reader is among the least sure answers
  showsKey: false, // a narrow screen shows it only when asked
  notice: "",
};

/** Bring all that is on the screen up to date. A notice stays at the foot of the page until the next update. */
function update(notice = "") {
  view.notice = notice;
  document.body.classList.toggle("picking", view.picking !== null);
  for (const block of nearBlocks) drawBlock(block);
  paint();
  drawControls();
  drawPanel();
  drawStatus();
}

function drawStatus() {
  const { hovered, hoveredSpoken } = view;
  const pointedAt = hoveredSpoken ? spokenSummary(hoveredSpoken) : hovered && summary(hovered.doc, hovered.doc.wordAt(hovered));
  const prompt = view.picking ? say("pick") : view.selected ? "" : say("hint");
  byId("status").textContent = view.notice || (!view.picking && pointedAt) || prompt;
  byId("warning").textContent = hasUnkeptWork ? say("unkept") : "";
}

function drawControls() {
  for (const node of document.querySelectorAll("header [data-say]")) node.textContent = say(node.dataset.say);
  byId("search").placeholder = byId("search").ariaLabel = say("search");
  byId("text").ariaLabel = say("text");
  byId("value").textContent = view.threshold.toFixed(2);
  byId("listed").textContent = say("listed", view.listed.length, docs.length);
  byId("nothing").textContent = view.listed.length > 0 ? "" : say("nothingListed");
  byId("undo").disabled = !lastEdited();
  const labelled = docs.filter((doc) => doc.isLabelled).length;
  byId("save").textContent = labelled > 0 ? say("saveSome", labelled) : say("save");
  const searched = docs.filter((doc) => matches(doc, view.query));
  for (const choice of byId("filters").children) {
    const filter = choice.name;
    choice.ariaPressed = String(filter === view.filter);
    choice.textContent = say(filter);
    if (filter === "all") continue;
    const count = searched.reduce((sum, doc) => sum + findings(doc, filter, view.threshold).length, 0);
    element(choice, "b", "", count.toLocaleString());
  }
}

/** Read the controls, and list the documents that they ask for. An edit does not, so nothing moves under the reader. */
function relist() {
  view.threshold = byId("threshold").valueAsNumber;
  view.query = folded(byId("search").value.trim());
  view.leastSureFirst = byId("order").checked;
  view.lastFinding = null;
  const passes = (doc) => view.filter === "all" || findings(doc, view.filter, view.threshold).length > 0;
  const listed = docs.filter((doc) => matches(doc, view.query) && passes(doc));
  if (view.leastSureFirst) {
    const lowest = (doc) => findings(doc, "unchecked", view.threshold).reduce((low, { score }) => Math.min(low, score), 1);
    const scores = new Map(listed.map((doc) => [doc, lowest(doc)]));
    listed.sort((a, b) => scores.get(a) - scores.get(b));
  }
  if (listed.length !== view.listed.length || listed.some((doc, at) => doc !== view.listed[at])) {
    const sections = document.createDocumentFragment();
    byId("documents").replaceChildren();
    for (const doc of listed) sections.append(doc.section);
    byId("documents").append(sections);
    byId("text").scrollTop = 0;
    view.listed = listed;
    view.reading = view.selected = view.hovered = view.picking = null;
  }
  update();
}

/** Return the word that an element of the text stands for, as {doc, start, end}, or null. */
function placeOf(node) {
  const doc = node.closest("section")?.doc;
  const span = node.owner ?? (node.span && doc.stopAround(node.span));
  return span ? { doc, ...offsetsOf(span) } : null;
}

/** Return the words that the reader has dragged over, as {doc, start, end}, or null. */
function draggedPlace(node) {
  const block = node.closest(".block")?.block;
  const selection = getSelection();
  if (!block || selection.isCollapsed) return null;
  const range = selection.getRangeAt(0);
  const isTouched = ({ firstChild: text }) => {
    const onlyAtItsEnd = range.startContainer === text && range.startOffset === text.length;
    const onlyAtItsStart = range.endContainer === text && range.endOffset === 0;
    return range.intersectsNode(text) && !onlyAtItsEnd && !onlyAtItsStart && text.data.trim() !== "";
  };
  const pieces = block.pieces.filter(isTouched);
  if (pieces.length === 0) return null;
  const touched = { start: pieces[0].span.start, end: pieces.at(-1).span.end };
  const words = block.doc.plainSpans.filter((span) => overlaps(span, touched));
  if (words.length === 0) return null;
  return { doc: block.doc, start: words[0].start, end: block.doc.isJapanese ? touched.end : words.at(-1).end };
}

function onTextClick(event) {
  const place = draggedPlace(event.target) ?? placeOf(event.target);
  if (!view.picking) {
    if (place) select(place.doc, place);
    else deselect();
  } else if (place?.doc === view.selected.doc) {
    getSelection().removeAllRanges();
    pick(offsetsOf(place));
  } else {
    update(say("pickElsewhere"));
  }
}

function onHover(node) {
  view.hovered = node && placeOf(node);
  view.hoveredSpoken = node?.closest(".word")?.spoken;
  paint();
  drawStatus();
}

const KEYS = {
  n: () => goToFinding(1),
  p: () => goToFinding(-1),
  j: () => stepDocument(1),
  k: () => stepDocument(-1),
  "]": () => stepAlongChain(1),
  "[": () => stepAlongChain(-1),
  ArrowRight: (event) => (event.shiftKey ? resize(1) : stepWord(1)),
  ArrowLeft: (event) => (event.shiftKey ? resize(-1) : stepWord(-1)),
  a: acceptSelected,
  u: undo,
  "/": () => byId("search").focus(),
  t: () => byId(document.activeElement === byId("threshold") ? "text" : "threshold").focus(),
  Escape: deselect,
  ...Object.fromEntries(RELATIONS.map((relation, at) => [at + 1, () => startPicking(relation)])),
};

function pickingKeys() {
  const referents = possibleReferents(view.selected.doc, view.picking.relation);
  return {
    ArrowRight: KEYS.ArrowRight,
    ArrowLeft: KEYS.ArrowLeft,
    Enter: () => pick(view.picking.cursor),
    x: pickNothing,
    Escape: stopPicking,
    ...Object.fromEntries(referents.map((referent) => [REFERENT_KEYS[referent], () => pick({ referent })])),
  };
}

/** Return the command for a key, unless the key belongs to the browser or to the control that has the focus. */
function commandFor(event) {
  const { key, target } = event;
  const inSearch = target === byId("search");
  if (event.isComposing || event.altKey) return null;
  if (event.ctrlKey || event.metaKey) return { s: save, z: inSearch ? null : undo }[key];
  if (inSearch) return { Enter: () => goToHit(event.shiftKey ? -1 : 1), Escape: () => byId("text").focus() }[key];
  if (target === byId("threshold") && key.startsWith("Arrow")) return null;
  if (target.matches("button") && key === "Enter") return null;
  return (view.picking ? pickingKeys() : KEYS)[key];
}

function listen() {
  for (const id of ["search", "threshold", "order"]) byId(id).addEventListener("input", relist);
  byId("undo").addEventListener("click", undo);
  byId("save").addEventListener("click", save);
  byId("options").addEventListener("click", () => {
    byId("options").ariaExpanded = String(document.body.classList.toggle("options"));
  });
  byId("key").addEventListener("click", () => {
    view.showsKey = view.selected !== null || !view.showsKey;
    view.selected = view.picking = null;
    update();
  });
  byId("language").addEventListener("click", () => {
    document.documentElement.lang = translated(["ja", "en"]);
    remember("language", document.documentElement.lang);
    update();
  });
  byId("text").addEventListener("click", onTextClick);
  byId("text").addEventListener("mouseover", (event) => onHover(event.target));
  byId("text").addEventListener("mouseleave", () => onHover(null));
  document.addEventListener("keydown", (event) => {
    const command = commandFor(event);
    if (!command) return;
    event.preventDefault();
    command(event);
  });
  addEventListener("beforeunload", (event) => {
    if (hasUnkeptWork) event.preventDefault();
  });
  // The same documents may be open in another tab, whose work this one must not overwrite.
  addEventListener("storage", (event) => {
    const doc = docs.find((candidate) => STORAGE_PREFIX + candidate.key === event.key);
    if (!doc) return;
    replay(doc, recall(doc.key) ?? []);
    update();
  });
}

function onBlocksMoved(entries) {
  for (const { target, isIntersecting } of entries) {
    if (isIntersecting) nearBlocks.add(target.block);
    else nearBlocks.delete(target.block);
  }
  for (const block of nearBlocks) drawBlock(block);
  paint();
}

function start() {
  document.documentElement.lang = recall("language") ?? (navigator.language.startsWith("ja") ? "ja" : "en");
  const observer = new IntersectionObserver(onBlocksMoved, { root: byId("text"), rootMargin: "400px" });
  for (const doc of docs) {
    for (const stored of recall(doc.key) ?? []) applyEdit(doc, stored);
    addSection(doc, byId("documents"), observer);
  }
  for (const filter of ["all", "unsure", "unchecked", "checked", ...(DATA.hasGold ? ["misses", "falseAlarms"] : [])]) {
    button(byId("filters"), filter, () => {
      view.filter = filter;
      relist();
    });
  }
  listen();
  relist();
  if (window === window.top) byId("text").focus(); // a notebook's frame must not take the focus from its cell
}

start();

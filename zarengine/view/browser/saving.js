// Keeps edits in the browser from one visit to the next, and writes corrected documents as JSON Lines.

const STORAGE_PREFIX = "zarengine:1:";
let hasUnkeptWork = false; // whether an edit is neither in the browser's storage nor in a saved file

// Storage can be full, switched off, or out of reach in a notebook's frame. Then it throws.
function recall(key) {
  try {
    return JSON.parse(localStorage.getItem(STORAGE_PREFIX + key));
  } catch {
    return null;
  }
}

/** Store a value, and say whether that worked. */
function remember(key, value) {
  try {
    localStorage.setItem(STORAGE_PREFIX + key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

function storeEdits(doc) {
  if (!remember(doc.key, doc.edits)) hasUnkeptWork = true;
}

/** Return a value with exactly the fields of a shape: [item], {field: shape}, or null for a plain value. */
function conform(value, shape) {
  if (shape === null) return value ?? null;
  if (Array.isArray(shape)) return (value ?? []).map((item) => conform(item, shape[0]));
  return Object.fromEntries(Object.entries(shape).map(([name, inner]) => [name, conform(value[name], inner)]));
}

function savedPredicate(doc, word) {
  const argumentsIn = (relation) =>
    word.answers[relation].map((answer) => ({ ...answer, case: relation, entity: entityOf(doc, answer) }));
  return { ...word.predicate, arguments: CASES.flatMap(argumentsIn) };
}

function savedBridges(word) {
  return word.answers.bridging.map((answer) => ({ anaphor: word.anaphor, antecedent: answer, score: answer.score }));
}

function savedLabels(word) {
  const spans = { bridging: word.anaphor, coreference: word.mention };
  return RELATIONS.filter((relation) => word.checked.has(relation)).map((relation) => {
    const span = CASES.includes(relation) ? word.predicate : spans[relation];
    return { ...offsetsOf(span ?? word), relation };
  });
}

/** Return a document as a row of results. `checked` says which parts are labels; in a `complete` row, all are. */
function savedRow(doc) {
  const words = [...doc.words.values()].sort(inTextOrder);
  const chains = doc.chains.filter((chain) => chain.shown(0).length > 0);
  const found = {
    predicates: words.filter((word) => word.predicate).map((word) => savedPredicate(doc, word)),
    bridges: words.flatMap(savedBridges),
    clusters: chains.map((chain) => ({ ...chain.fields, mentions: chain.members.map((word) => word.mention) })),
  };
  const extent = doc.isComplete ? { complete: true } : { checked: words.flatMap(savedLabels) };
  return { ...conform({ ...doc.row, ...found }, DATA.shape), title: doc.row.title, ...extent };
}

/** Hand the browser a file of these documents. */
function download(docs, name) {
  const lines = docs.map((doc) => `${JSON.stringify(savedRow(doc))}\n`);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  link.download = name;
  link.click();
  hasUnkeptWork = false;
}

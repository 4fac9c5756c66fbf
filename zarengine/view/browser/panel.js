// The panel beside the text. It shows the key, or the selected word's answers with the buttons that correct them.

const LISTED_MENTIONS = 12; // on each side of the selected one
const REFERENT_KEYS = { author: "i", reader: "y", someone: "o", something: "g" };

const answersAt = (doc, word) => review(doc, view.threshold).answers.filter((item) => item.word === word);
const missesAt = (doc, word) => review(doc, view.threshold).misses.filter((miss) => doc.keyOf(miss) === doc.keyOf(word));

/** Add a button. Its `name` is in WORDING; with a `symbol` it shows that, and has the wording as its tooltip. */
function button(parent, name, action, { symbol, key, classes } = {}) {
  const made = element(parent, "button", classes, symbol ?? say(name));
  made.name = name;
  made.addEventListener("click", action);
  if (symbol) made.title = made.ariaLabel = say(name);
  if (key) element(made, "kbd", "", key).ariaHidden = "true";
  return made;
}

function drawPanel() {
  const panel = byId("panel");
  const focused = panel.contains(document.activeElement) ? document.activeElement : null;
  const line = focused?.closest("[data-relation]")?.dataset.relation;
  panel.replaceChildren();
  panel.className = view.selected || view.showsKey ? "open" : "";
  if (!view.selected) drawKey(panel);
  else if (view.picking) drawPicking(panel, view.selected.doc);
  else drawWord(panel, view.selected.doc, selectedWord());
  // Someone who works the buttons from the keyboard stays on the same button, if it is still there.
  if (focused) {
    const scope = line ? `[data-relation="${line}"] ` : "";
    (panel.querySelector(`${scope}button[name="${focused.name}"]`) ?? byId("text")).focus({ preventScroll: true });
  }
}

function drawKey(panel) {
  const has = {
    japanese: docs.some((doc) => doc.isJapanese),
    gold: DATA.hasGold,
    prosody: docs.some(hasProsody),
  };
  button(element(panel, "div", "actions"), "start", () => goToFinding(1), { key: "n", classes: "primary" });
  for (const part of KEY.filter(({ needs }) => has[needs] ?? true)) {
    element(panel, "h3", "", translated(part.title));
    const list = element(panel, "dl");
    for (const [classes, sample, english, japanese, needs] of part.entries) {
      if (has[needs] === false) continue;
      const term = element(list, "dt");
      if (classes === "keys") for (const key of sample.split(" ")) element(term, "kbd", "", key);
      else element(term, "span", classes, sample);
      element(list, "dd", "", translated([english, japanese]));
    }
  }
}

function drawHeading(panel, doc, word) {
  const heading = element(panel, "div", "heading");
  const title = element(heading, "h3", "", doc.slice(word));
  element(title, "small", "", whoAndWhen(word.predicate ?? word.mention ?? doc.described(word)));
  return heading;
}

function drawWord(panel, doc, word) {
  button(drawHeading(panel, doc, word), "close", deselect, { symbol: "×", classes: "quiet" });
  const actions = element(panel, "div", "actions");
  button(actions, "accept", acceptSelected, { key: "a", classes: "primary" });
  button(actions, "previous", () => goToFinding(-1), { key: "p" });
  button(actions, "next", () => goToFinding(1), { key: "n" });
  // What was found comes first. The empty lines are there to add what was not.
  const found = foundRelations(word);
  for (const relation of new Set([...found, ...possibleRelations(doc)])) {
    const line = drawLine(panel, doc, word, relation);
    line.classList.toggle("unasked", found.length > 0 && !found.includes(relation));
  }
  if (!doc.isComplete) button(element(panel, "div", "line"), "acceptDocument", () => edit("acceptDocument"));
}

/** Add the line for one relation of a word: its answers, what gold says, and the buttons. */
function drawLine(panel, doc, word, relation) {
  const items = answersAt(doc, word).filter((item) => item.relation === relation);
  const line = element(panel, "div", "line");
  line.dataset.relation = relation;
  const head = element(line, "div", "heading");
  const title = element(head, "h4", "", say(relation));
  if (items.length === 0) element(title, "small", "", say("none"));
  if (doc.isChecked(word, relation)) element(head, "span", "done", `✓ ${say("checked")}`);
  else button(head, "acceptOne", () => edit("accept", { relations: [relation] }), { symbol: "✓" });
  const key = String(RELATIONS.indexOf(relation) + 1);
  button(head, items.length > 0 ? "change" : "add", () => startPicking(relation), { key });
  if (relation === "coreference") for (const item of items) drawChain(line, doc, item);
  else for (const [place, item] of items.entries()) drawAnswer(line, doc, item, place);
  for (const miss of missesAt(doc, word)) {
    if (miss.relation === relation) element(line, "div", "error", say("missed", answerName(doc, miss.target)));
  }
  return line;
}

function addNotes(parent, item, notes) {
  const score = item.isChecked || !item.isLink ? null : scoreText(item.answer);
  element(parent, "div", "notes", [...notes, score].filter(Boolean).join(" · "));
  if (item.isWrong) element(parent, "div", "error", say("falseAlarm"));
}

function drawAnswer(line, doc, item, place) {
  const { relation, answer } = item;
  const row = element(line, "div", "answer");
  element(row, "b", "", answerName(doc, answer));
  const kind = relation === "bridging" ? null : answer.kind;
  addNotes(line, item, [kind && say(kind), answer.person && say(answer.person), isInText(answer) && whoAndWhen(answer)]);
  if (kind === "overt" || kind === "intra") {
    button(row, "toggleKind", () => edit("toggleKind", { relation, place }), { symbol: "⇄", classes: "quiet" });
  }
  if (kind) button(row, "addAnother", () => startPicking(relation, true), { symbol: "+", classes: "quiet" });
  button(row, "remove", () => edit("remove", { relation, place }), { symbol: "×", classes: "quiet" });
}

function drawChain(line, doc, item) {
  const { chain } = item.word;
  const members = chain.shown(view.threshold);
  const place = members.indexOf(item.word);
  const row = element(line, "div", "answer");
  element(row, "b", "", say("chain", chain.number, chainName(chain)));
  const parts = chain.fields.parts?.map((part) => doc.slice(part)).join(" + ");
  addNotes(line, item, [say("mentionPlace", place + 1, members.length), parts && say("parts", parts)]);
  button(row, "previousMention", () => stepAlongChain(-1), { symbol: "◀", classes: "quiet" });
  button(row, "nextMention", () => stepAlongChain(1), { symbol: "▶", classes: "quiet" });

  const list = element(line, "div", "mentions");
  const first = Math.max(0, place - LISTED_MENTIONS);
  if (first > 0) list.append("…");
  for (const member of members.slice(first, place + LISTED_MENTIONS + 1)) {
    const entry = element(list, "span", member === item.word ? "lit" : "", member.mention.text);
    entry.title = [member.mention.text, whoAndWhen(member.mention)].filter(Boolean).join(" · ");
    entry.addEventListener("click", () => select(doc, member));
  }
  if (place + LISTED_MENTIONS + 1 < members.length) list.append("…");

  const actions = element(line, "div", "actions");
  button(actions, "unlink", () => edit("unlink"));
  if (place > 0 && place < members.length - 1) button(actions, "split", () => edit("split"));
  button(actions, "acceptChain", () => edit("acceptChain"));
}

function drawPicking(panel, doc) {
  const { relation } = view.picking;
  drawHeading(panel, doc, selectedWord());
  element(panel, "h4", "", say(relation));
  element(panel, "p", "", say("pick"));
  const actions = element(panel, "div", "actions");
  for (const referent of possibleReferents(doc, relation)) {
    button(actions, referent, () => pick({ referent }), { key: REFERENT_KEYS[referent] });
  }
  button(actions, "none", pickNothing, { key: "x" });
  button(actions, "cancel", stopPicking, { key: "Esc" });
}

/** Return a word's answers in one line, for the foot of the page. */
function summary(doc, word) {
  const parts = answersAt(doc, word).map(({ relation, answer }) => {
    if (relation === "coreference") return say("chain", word.chain.number, chainName(word.chain));
    const notes = [relation !== "bridging" && say(answer.kind), scoreText(answer)];
    return `${phrase(doc, answer, relation)} (${notes.filter(Boolean).join(", ")})`;
  });
  for (const miss of missesAt(doc, word)) parts.push(say("missed", phrase(doc, miss.target, miss.relation)));
  return parts.length > 0 ? `${doc.slice(word)}: ${parts.join(" · ")}` : "";
}

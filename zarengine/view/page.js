"use strict";
const { particles, documents } = JSON.parse(document.getElementById("data").textContent);
const [slider, detail] = ["threshold", "detail"].map((id) => document.getElementById(id));
const shown = (answer) => (answer.score ?? 1) >= slider.valueAsNumber;
const updates = []; // one for each document that has been drawn
let lit = [];

function element(parent, tag, kind, text) {
  const made = parent.appendChild(document.createElement(tag));
  if (kind) made.className = kind;
  if (text !== undefined) made.textContent = text;
  return made;
}

function light(elements, text) {
  for (const old of lit) old.classList.remove("lit");
  lit = elements;
  for (const found of lit) found.classList.add("lit");
  if (text) detail.textContent = text;
}

function pointable(target, show) {
  target.addEventListener("mouseenter", show);
  target.addEventListener("focus", show);
  for (const leaving of ["mouseleave", "blur"]) target.addEventListener(leaving, () => light([]));
}

const name = (span) => (span.referent ? span.referent + (span.speaker ? ` ${span.speaker}` : "") : span.text);
const phrase = (answer) => name(answer) + (particles[answer.case] ?? "");
const when = (span) => [span.speaker, span.start_time?.toFixed(1).concat(" s")].filter(Boolean).join(", ");

// Cuts the text at the edge of every span, and returns the pieces that a span covers and the place for each note.
function drawText(section, row, notes) {
  const characters = Array.from(row.text); // offsets count code points
  const linked = [row.clusters.flatMap((c) => c.mentions), row.bridges.flatMap((b) => [b.anaphor, b.antecedent])];
  const spans = row.sentences.concat(row.predicates.flatMap((p) => [p, ...p.arguments]), ...linked);
  const edges = [0, characters.length, ...notes.keys(), ...spans.flatMap((span) => [span.start ?? 0, span.end ?? 0])];
  const cuts = [...new Set(edges)].sort((a, b) => a - b);
  const numbers = new Map(cuts.map((cut, number) => [cut, number]));
  const turns = new Map(row.sentences.filter((s, at) => s.speaker !== row.sentences[at - 1]?.speaker).map((s) => [s.start, s]));
  const body = element(section, "p");
  if (row.language) body.lang = row.language;
  const pieces = cuts.slice(1).map((end, number) => {
    const start = cuts[number];
    if (turns.has(start)) {
      if (start && characters[start - 1] !== "\n") element(body, "br");
      element(body, "span", "speaker", turns.get(start).speaker ?? "?");
    }
    for (const note of notes.get(start) ?? []) body.append(note);
    return element(body, "span", "", characters.slice(start, end).join(""));
  });
  return (span) => (span.start === undefined ? [] : pieces.slice(numbers.get(span.start), numbers.get(span.end)));
}

function drawLinks(section, row) {
  const notes = new Map(), chips = new Map(), changes = [];
  const note = (offset, kind, text) => {
    if (!notes.has(offset)) notes.set(offset, []);
    notes.get(offset).push(element(section, "span", kind, text));
    return notes.get(offset).at(-1);
  };
  for (const miss of row.missed ?? []) note(miss.offset, "missed", phrase(miss));
  for (const predicate of row.predicates) {
    for (const answer of predicate.arguments) {
      // An overt argument is in the text already, and gets a note only where it is wrong.
      if (answer.offset !== undefined || answer.right === false) {
        const chip = note(answer.offset ?? predicate.start, answer.right === false ? "omitted wrong" : "omitted", phrase(answer));
        chips.set(answer, chip);
        changes.push(() => (chip.hidden = !shown(answer)));
      }
      if (answer.right) {
        const miss = note(answer.offset ?? predicate.start, "missed", phrase(answer));
        changes.push(() => (miss.hidden = shown(answer)));
      }
    }
  }
  const cover = drawText(section, row, notes), shows = new Map();
  const offer = (span, show, extra = []) => {
    for (const piece of [...cover(span), ...extra]) shows.set(piece, show);
    if (cover(span).length) cover(span)[0].tabIndex = 0;
  };
  for (const { anaphor, antecedent, score } of row.bridges) {
    offer(anaphor, () => shown({ score }) && light(cover(antecedent), `${name(antecedent)}の${anaphor.text} ${score ?? ""}`));
  }
  // The innermost mention decides a piece's colour.
  const mentions = row.clusters.flatMap((cluster, number) => cluster.mentions.map((mention) => ({ mention, cluster, number })));
  mentions.sort((a, b) => b.mention.end - b.mention.start - (a.mention.end - a.mention.start));
  const kept = (cluster) => {
    const linked = cluster.mentions.filter((mention, at) => (at || cluster.referent ? shown(mention) : true));
    return linked.length > 1 || cluster.referent ? linked : [];
  };
  for (const { mention, cluster } of mentions) {
    const describe = (found) => found.text + (when(found) && ` (${when(found)})`);
    offer(mention, () => light(kept(cluster).flatMap(cover), kept(cluster).slice(0, 30).map(describe).join(" = ")));
    if (mention.right === false) for (const piece of cover(mention)) piece.classList.add("wrong");
  }
  changes.push(() => {
    const chained = new Set(row.clusters.flatMap(kept));
    for (const { mention } of mentions) for (const piece of cover(mention)) piece.classList.remove("mention");
    for (const { mention, number } of mentions.filter(({ mention }) => chained.has(mention))) {
      for (const piece of cover(mention)) {
        piece.classList.add("mention");
        piece.style.setProperty("--hue", (150 + 137.5 * number) % 360);
      }
    }
  });
  for (const predicate of row.predicates) {
    const own = predicate.arguments.filter((answer) => chips.has(answer)).map((answer) => chips.get(answer));
    const show = () => {
      const answers = predicate.arguments.filter(shown);
      const listed = answers.map((answer) => `${phrase(answer)} (${answer.kind ?? "omitted"} ${answer.score ?? ""})`);
      light([...answers.flatMap(cover), ...own], `${predicate.text}: ${listed.join("  ")}`);
    };
    offer(predicate, show, own);
    changes.push(() => cover(predicate).forEach((piece) => piece.classList.toggle("predicate", predicate.arguments.some(shown))));
  }
  for (const [piece, show] of shows) pointable(piece, show);
  updates.push(() => changes.forEach((change) => change()));
  updates.at(-1)();
}

function drawSpeech(section, words) {
  const heard = words.flatMap((word) => word.pitch ?? []).filter((hertz) => hertz > 0).sort((a, b) => a - b);
  const [low, high] = [0.02, 0.98].map((share) => Math.log(heard[Math.floor(share * heard.length)]));
  const line = element(section, "div", "words"), namespace = "http://www.w3.org/2000/svg";
  words.forEach((word, at) => {
    if (word.speaker !== words[at - 1]?.speaker) element(line, "span", "speaker", word.speaker ?? "?");
    const labels = ["accent", "nuclear", "boundary"].filter((label) => word[label]);
    const box = element(line, "div", ["word", ...labels].join(" "));
    box.title = [when({ start_time: word.start }), ...labels].filter(Boolean).join(", ");
    if (heard.length) {
      const picture = box.appendChild(document.createElementNS(namespace, "svg")), pitch = word.pitch ?? [];
      const height = (hertz) => 1 - Math.min(1.1, Math.max(-0.1, (Math.log(hertz) - low) / Math.max(high - low, 0.2)));
      const steps = pitch.map((hertz, step) => (hertz ? `${pitch[step - 1] ? "L" : "M"}${step + 0.5} ${height(hertz)}h0` : ""));
      picture.setAttribute("viewBox", `0 0 ${pitch.length || 1} 1`);
      picture.setAttribute("preserveAspectRatio", "none");
      picture.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", steps.join(""));
    }
    element(box, "span", "", word.text);
  });
}

// A document is drawn when it comes near the screen, or gets the focus.
const waiting = new Map();
function draw(section) {
  const row = waiting.get(section);
  if (!waiting.delete(section)) return;
  section.style.minHeight = "";
  if (row.error) element(section, "p", "error", row.error);
  if (row.text) drawLinks(section, row);
  if (row.words?.some((word) => "accent" in word || "boundary" in word)) drawSpeech(section, row.words);
}
const watcher = new IntersectionObserver((seen) => seen.forEach((e) => e.isIntersecting && draw(e.target)), { rootMargin: "800px" });
const sections = documents.map((row) => {
  const section = element(document.querySelector("main"), "section");
  element(section, "h2", "", row.id);
  section.tabIndex = 0;
  section.style.minHeight = `${4 + (row.text?.length ?? 0) / 25}em`;
  section.addEventListener("focus", () => draw(section));
  waiting.set(section, row);
  watcher.observe(section);
  return section;
});
sections.slice(0, 1).forEach(draw);
document.getElementById("gold").hidden = !documents.some((row) => row.missed);

slider.addEventListener("input", () => {
  document.getElementById("value").textContent = slider.valueAsNumber.toFixed(2);
  updates.forEach((update) => update());
});
let left = null; // where the focus was before it went to the slider
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const active = document.activeElement, section = active.closest("section"), step = { j: 1, k: -1 }[event.key];
  const sideways = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
  if (event.key === "t") {
    (active === slider ? left : ((left = active), slider))?.focus();
  } else if (step) {
    sections[sections.indexOf(section) + step]?.focus();
  } else if (sideways && section) {
    const stops = [...section.querySelectorAll("[tabindex]")];
    stops[stops.indexOf(active) + sideways]?.focus();
    event.preventDefault();
  }
});

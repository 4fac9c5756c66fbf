// Draws the spoken words of a block under their pitch, with their accents and phrase boundaries.

const SVG = "http://www.w3.org/2000/svg";
const PROSODY_LABELS = ["accent", "nuclear", "boundary"];

function hasProsody(doc) {
  doc.hasProsody ??= doc.row.words.some((word) => "accent" in word || "boundary" in word);
  return doc.hasProsody;
}

/** Return the logarithms of a low and a high pitch of a document, or null if it has no pitch. */
function pitchRange(doc) {
  const heard = Float32Array.from(doc.row.words.flatMap((word) => word.pitch ?? []).filter((hertz) => hertz > 0));
  heard.sort();
  const quantile = (share) => Math.log(heard[Math.floor(share * heard.length)]);
  return heard.length > 0 ? { low: quantile(0.02), high: quantile(0.98) } : null;
}

function drawProsody(block) {
  const { doc } = block;
  if (!hasProsody(doc)) return;
  doc.pitchRange ??= pitchRange(doc);
  const words = doc.row.words.filter((word) => block.start <= word.offset && word.offset < block.end);
  const line = element(block.box, "div", "words");
  for (const [at, word] of words.entries()) {
    if (word.speaker !== words[at - 1]?.speaker) line.append(mark("speaker", word.speaker ?? "?"));
    const box = element(line, "div", ["word", ...PROSODY_LABELS.filter((label) => word[label])].join(" "));
    box.spoken = word;
    if (doc.pitchRange) box.append(contour(word.pitch ?? [], doc.pitchRange));
    element(box, "span", "", word.text);
  }
}

/** Return a picture of a word's pitch. A frame of 0 hertz is unvoiced, and leaves a gap. */
function contour(pitch, { low, high }) {
  const steps = pitch.map((hertz, frame) => {
    if (!hertz) return "";
    const height = Math.min(1.1, Math.max(-0.1, (Math.log(hertz) - low) / Math.max(high - low, 0.2)));
    return `${pitch[frame - 1] ? "L" : "M"}${frame + 0.5} ${1 - height}h0`;
  });
  const picture = document.createElementNS(SVG, "svg");
  picture.setAttribute("viewBox", `0 0 ${pitch.length || 1} 1`);
  picture.setAttribute("preserveAspectRatio", "none");
  picture.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", steps.join(""));
  return picture;
}

function spokenSummary(word) {
  const labels = PROSODY_LABELS.filter((label) => word[label]).map((label) => say(label));
  return [word.text, whoAndWhen({ speaker: word.speaker, start_time: word.start }), ...labels].filter(Boolean).join(" · ");
}

// All that the page says, in English and in Japanese. {0} and {1} stand for values.

const WORDING = {
  search: ["Find a word or id", "語句や ID で検索"],
  options: ["Options", "表示"],
  key: ["Key", "凡例"],
  otherLanguage: ["日本語", "English"],
  undo: ["Undo", "元に戻す"],
  save: ["Save", "保存"],
  saveSome: ["Save ({0})", "保存（{0}）"],
  threshold: ["Hide scores below", "表示するスコアの下限"],
  leastSureFirst: ["Least sure first", "自信のない順"],
  listed: ["Documents: {0} of {1}", "文書 {0} / {1} 件"],
  nothingListed: ["No document matches.", "該当する文書はありません。"],
  all: ["All", "すべて"],
  unchecked: ["Unchecked", "未確認"],
  unsure: ["Unsure", "自信なし"],
  checked: ["Checked", "確認済み"],
  misses: ["Misses", "見落とし"],
  falseAlarms: ["False alarms", "誤検出"],
  noGold: ["no gold for this document", "この文書の正解データはありません"],
  complete: ["✓ wholly checked", "✓ 全体を確認済み"],
  text: ["Documents", "文書"],

  ga: ["Subject, が", "主語（ガ格）"],
  o: ["Object, を", "目的語（ヲ格）"],
  ni: ["To or by whom, に", "相手・行き先（ニ格）"],
  ga2: ["Outer subject, は", "外側の主語（ガ２格）"],
  bridging: ["Whose or of what, の", "何の・誰の（橋渡し）"],
  coreference: ["Same as", "同じものを指す語"],
  overt: ["stated", "明示"],
  intra: ["omitted; in this sentence", "省略（同じ文）"],
  inter: ["omitted; in an earlier sentence", "省略（前の文）"],
  exophora: ["omitted; not in the text", "省略（文章の外）"],
  author: ["the writer or speaker", "書き手・話し手"],
  reader: ["the reader or listener", "読み手・聞き手"],
  someone: ["someone unnamed", "不特定の人"],
  something: ["something unnamed", "不特定の物"],
  general: ["people in general", "一般の人"],
  I: ["“I”", "一人称"],
  we: ["“we”", "一人称複数"],
  you: ["“you”", "二人称"],
  score: ["score {0}", "スコア {0}"],
  seconds: ["{0} s", "{0} 秒"],
  none: ["none", "なし"],
  falseAlarm: ["false alarm", "誤検出"],
  missed: ["Missed. Gold has: {0}", "見落とし。正解: {0}"],
  chain: ["Chain {0}: {1}", "連鎖 {0}: {1}"],
  mentionPlace: ["mention {0} of {1}", "{1} 件中 {0} 件目"],
  parts: ["stands for {0} together", "{0} をまとめて指します"],
  accent: ["accent", "アクセント"],
  nuclear: ["main accent", "核アクセント"],
  boundary: ["end of a phrase", "句の終わり"],

  hint: ["Click a word to see and correct its answers.", "語をクリックすると、解析結果を確認・修正できます。"],
  start: ["Start checking", "確認を始める"],
  accept: ["✓ Right", "✓ 正しい"],
  acceptOne: ["This line is right", "この行は正しい"],
  next: ["Next", "次へ"],
  previous: ["Back", "前へ"],
  close: ["Close", "閉じる"],
  change: ["Change", "変更"],
  add: ["Add", "追加"],
  addAnother: ["Add one more, as in “A and B”", "並列の語を追加（「AとB」）"],
  remove: ["Remove", "削除"],
  toggleKind: ["Switch between stated and omitted", "明示と省略を切り替える"],
  previousMention: ["Previous mention", "前の言及"],
  nextMention: ["Next mention", "次の言及"],
  unlink: ["Take out", "連鎖から外す"],
  split: ["Split here", "ここで分ける"],
  acceptChain: ["Whole chain is right", "連鎖全体が正しい"],
  acceptDocument: ["Whole document is right", "文書全体が正しい"],
  pick: ["Click the answer in the text, or go to it with ← → and press Enter.", "本文の語をクリックするか、← → で選んで Enter を押してください。"],
  cancel: ["Cancel", "取り消す"],
  pickElsewhere: ["Choose another word of the same document.", "同じ文書の別の語を選んでください。"],
  pickEarlier: ["Choose a word in this sentence or an earlier one.", "同じ文か、それより前の文の語を選んでください。"],
  nothingLeft: ["There is nothing more of this sort.", "該当するものは、もうありません。"],
  undone: ["Undone.", "元に戻しました。"],
  nothingToSave: ["Nothing is checked yet, so there is nothing to save.", "確認済みの語がないため、保存するものがありません。"],
  saved: ["Saved as {0}. Documents: {1}.", "{1} 件の文書を {0} に保存しました。"],
  unkept: ["This browser cannot keep your work. Save before you leave.", "このブラウザには作業を残せません。閉じる前に保存してください。"],
};

/**
 * The key. An entry is [the sample's classes, the sample, English, Japanese], and perhaps what it `needs`.
 * A part or an entry is shown if the page has what it needs: japanese, gold or prosody.
 */
const KEY = [
  {
    title: ["Marks", "印"],
    entries: [
      ["mention sample-chain", "Mary", "Mentions with one number refer to the same thing. Together they are a chain.", "同じ番号の語は同じものを指します（共参照の連鎖）。"],
      ["predicate", "買った", "A predicate: a verb, adjective or noun that has a subject or an object.", "述語。主語や目的語をとる動詞・形容詞・名詞です。", "japanese"],
      ["chip omitted", "姉が", "A word that the writer left out of the next predicate's clause. The text has it elsewhere.", "直後の述語で省略された語。文章の別の場所に出てきます。", "japanese"],
      ["chip omitted outside", "私が", "Left out, and not in the text: 私 is the writer, あなた the reader, 誰か someone, 何か something.", "省略され、文章にも出てこない語。私は書き手、あなたは読み手、誰か・何かは不特定です。", "japanese"],
      ["chip bridge", "犯人の", "Bridging: whose the next noun is, or what it is part of. The noun has a dotted line.", "橋渡し照応。直後の名詞（点線）が「何の・誰の」ものかを示します。", "japanese"],
      ["checked", "word", "You have checked it. Only what you check becomes training data.", "確認済み。確認したものだけが学習データになります。"],
    ],
  },
  {
    title: ["Against the gold corpus", "正解データとの比較"],
    needs: "gold",
    entries: [
      ["chip missed", "= Mary", "A miss: the gold corpus has this answer, and the results do not.", "見落とし。正解データにあり、解析結果にありません。"],
      ["wrong", "word", "A false alarm: an answer that the gold corpus does not have.", "誤検出。正解データにない解析結果です。"],
      ["chip stated wrong", "本を", "A false alarm about a word that is stated, not omitted.", "省略ではなく、明示された語についての誤検出です。", "japanese"],
    ],
  },
  {
    title: ["Scores", "スコア"],
    entries: [
      ["", "0.85", "The model's estimate that an answer is right: here 85 in 100. Below 0.70 it counts as unsure.", "解析結果が正しい確率の推定値です。0.70 未満を「自信なし」とします。"],
    ],
  },
  {
    title: ["Cases: the part that a word plays", "格（述語に対する役割）"],
    needs: "japanese",
    entries: [
      ["", "が", "The subject: who or what does it.", "主語。誰が・何が。"],
      ["", "を", "The object: what it is done to.", "目的語。何を・誰を。"],
      ["", "に", "To whom or where; in a passive, by whom.", "相手や行き先。受身では動作主。"],
      ["", "は", "The outer subject, as 象 in 象は鼻が長い.", "外側の主語。「象は鼻が長い」の「象」。"],
    ],
  },
  {
    title: ["Kinds: where that word is", "種類（その語がある場所）"],
    needs: "japanese",
    entries: [
      ["", "overt", "Stated: the grammar ties it to the predicate.", "明示。述語と直接の係り受けがあります。"],
      ["", "intra", "Omitted, and found in the same sentence.", "省略。同じ文の中にあります。"],
      ["", "inter", "Omitted, and found in an earlier sentence.", "省略。前の文にあります。"],
      ["", "exophora", "Omitted, and nowhere in the text.", "省略。文章のどこにもありません。"],
    ],
  },
  {
    title: ["Speech", "音声"],
    needs: "prosody",
    entries: [
      ["accent", "year", "An accent: the speaker stresses the word. The curve above it is the pitch of the voice.", "アクセント（強調された語）。上の曲線は声の高さです。"],
      ["accent nuclear", "shed", "The main accent, which is the last of its phrase.", "核アクセント。句の最後のアクセントです。"],
      ["boundary", "end", "The end of a spoken phrase.", "イントネーション句の終わりです。"],
    ],
  },
  {
    title: ["Keyboard", "キー操作"],
    entries: [
      ["keys", "n p", "Next and previous answer to check", "次・前の確認対象"],
      ["keys", "a", "Right; go to the next", "正しいとして次へ"],
      ["keys", "1 2 3 4 5", "Change が, を, に, は or の", "が・を・に・は・の を変更", "japanese"],
      ["keys", "6", "Change what the word is the same as", "同じものを指す語を変更"],
      ["keys", "x", "After a digit: there is no answer", "数字の後で「なし」"],
      ["keys", "← →", "Word by word. With Shift, a longer or shorter mention; or drag over the words.", "語を移動。英語では Shift やドラッグで範囲を変更"],
      ["keys", "[ ]", "Along a chain", "連鎖をたどる"],
      ["keys", "j k", "Next and previous document", "次・前の文書"],
      ["keys", "/ t", "Search; the score slider and back", "検索、スコアの下限"],
      ["keys", "u", "Undo", "元に戻す"],
      ["keys", "Esc", "Back to this key", "この凡例に戻る"],
    ],
  },
];

/** Return the one of [English, Japanese] that is in the page's language. */
const translated = ([english, japanese]) => (document.documentElement.lang === "ja" ? japanese : english);

function say(name, ...values) {
  return translated(WORDING[name] ?? [name, name]).replace(/\{(\d)\}/g, (_, place) => values[place].toLocaleString());
}

// Marks in the text are part of its sentences, so they are Japanese in either language.
const PRONOUNS = { author: "私", reader: "あなた", someone: "誰か", something: "何か", general: "人々" };
const PARTICLES = { ...DATA.particles, bridging: "の" };

/** Return an answer as it would stand in the sentence: 姉が, 私（A）が, 犯人の, or "= Mary". */
function phrase(doc, answer, relation) {
  let words = entityOf(doc, answer) ?? answer.text;
  if (answer.referent) {
    const pronoun = answer.person === "we" ? "私たち" : (PRONOUNS[answer.referent] ?? answer.referent);
    const who = answer.speaker ?? answer.entity;
    words = who ? `${pronoun}（${who}）` : pronoun;
  }
  return relation === "coreference" ? `= ${words}` : words + PARTICLES[relation];
}

/** Return who or what an answer is, in the page's language: "彼 = 森川一郎", or "the writer or speaker = A". */
function answerName(doc, answer) {
  const words = answer.referent ? say(answer.referent) : answer.text;
  const name = answer.referent ? (answer.speaker ?? answer.entity) : entityOf(doc, answer);
  return name && name !== words ? `${words} = ${name}` : words;
}

function chainName(chain) {
  const { name, speaker, referent } = chain.fields;
  return name ?? speaker ?? (referent ? say(referent) : chain.members[0].mention.text);
}

/** Return who says a span and when, as far as that is known. */
function whoAndWhen(span) {
  const time = span.start_time === undefined ? null : say("seconds", span.start_time.toFixed(1));
  return [span.speaker, time].filter(Boolean).join(", ");
}

const scoreText = (answer) => (answer.score === undefined ? null : say("score", answer.score.toFixed(2)));

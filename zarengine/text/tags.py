"""What UniDic's context ids say about a word: its part of speech, its form and, for function words, which word.

UniDic is MeCab's dictionary. It gives each word one of some 6,000 *context ids*, and everything here is a table that
those index. So `pos("動詞")[words.context]` says which words are verbs.
"""

from functools import cache
from pathlib import Path

import numpy as np
from unidic_lite import DICDIR

# A line is an id, a space, and fields: four levels of part of speech, the conjugation, the form, and so on.
_LINES = Path(DICDIR, "left-id.def").read_text("utf-8").splitlines()
_ROWS = [line.partition(" ")[2].split(",") for line in _LINES]
_POS_FIELDS, _FORM_FIELD, _WORD_FIELD = slice(4), 5, 7

_POS_NAMES, _pos_ids = np.unique(["-".join(row[_POS_FIELDS]) for row in _ROWS], return_inverse=True)
_FORM_NAMES, _form_ids = np.unique([row[_FORM_FIELD] for row in _ROWS], return_inverse=True)
_WORDS = np.array([row[_WORD_FIELD] for row in _ROWS])

POS = _pos_ids.astype(np.uint8)
"""By context id: the number of its part of speech, as models embed it."""
FORM = _form_ids.astype(np.uint8)
"""By context id: the number of its inflected form."""
POS_COUNT = len(_POS_NAMES)
FORM_COUNT = len(_FORM_NAMES)


@cache
def pos(*prefixes: str) -> np.ndarray:
    """Return, by context id, whether the part of speech starts with one of the prefixes, such as 助詞-格助詞."""
    return np.array([name.startswith(prefixes) for name in _POS_NAMES.tolist()])[POS]


@cache
def form(*prefixes: str) -> np.ndarray:
    """Return, by context id, whether the inflected form starts with one of the prefixes, such as 連用形."""
    return np.array([name.startswith(prefixes) for name in _FORM_NAMES.tolist()])[FORM]


@cache
def word(*base_forms: str) -> np.ndarray:
    """Return, by context id, whether it is one of these particles, auxiliaries or light verbs, as spelt."""
    return np.isin(_WORDS, base_forms)


PLEASE = pos("動詞-非自立可能") & form("命令形") & word("*")
"""By context id: ください and its like, which have no id of their own."""
LIGHT_VERB = pos("動詞-非自立可能") & word("する", "できる", "出来る", "いたす", "致す", "くださる", "下さる")
"""By context id: the verbs that make a verb of the noun before them, as in 処理する."""
CONTENT = ~pos("助詞", "助動詞", "補助記号", "空白", "接頭辞", "形状詞-助動詞語幹", "名詞-助動詞語幹")
"""By context id: the words that the model links."""

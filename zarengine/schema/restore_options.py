"""How to restore. This module imports little, so that the command's help can show the defaults."""

from collections.abc import Sequence
from dataclasses import dataclass

from zarengine.schema.errors import ZarError, check_threshold
from zarengine.schema.relations import CASES


@dataclass(frozen=True)
class RestoreOptions:
    """Which omitted arguments are written, and how."""

    threshold: float = 0.7
    cases: Sequence[str] = ("ga", "o", "ni")
    brackets: str = "（）"
    """Two characters, or none."""
    author: str = "私"
    """The word for the author. An empty one leaves them unsaid."""
    reader: str = "あなた"
    base_cases: bool = False
    """Whether cases are those of the verb's active form, as a model trained on NAIST gives them."""

    def __post_init__(self) -> None:
        cases = self.cases.replace(",", " ").split() if isinstance(self.cases, str) else self.cases
        object.__setattr__(self, "cases", tuple(cases))
        object.__setattr__(self, "brackets", "" if self.brackets in ("none", None, False) else self.brackets)
        check_threshold(self.threshold)
        if not self.cases or set(self.cases) - set(CASES):
            raise ZarError(f"Cannot restore the cases {', '.join(self.cases)}. Give some of {', '.join(CASES)}.")
        if not isinstance(self.brackets, str) or len(self.brackets) not in (0, 2):
            raise ZarError(f"Cannot use {self.brackets!r} as brackets. Give two characters, such as [], or none.")

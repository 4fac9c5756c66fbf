"""How to restore. This module imports little, so that the command's help can show the defaults."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from zarengine.schema.errors import ZarError, check_threshold
from zarengine.schema.relations import CASES

LEAST_NEEDED = 0.45
"""The default threshold for an argument's `needed`."""
LEAST_SCORE = 0.7
"""The default threshold for the `score` of an argument that has no `needed`."""
_RECORDED_IF_GIVEN = ("we", "names", "replace")


@dataclass(frozen=True)
class RestoreOptions:
    """What is written into a text, and how."""

    threshold: float | None = None
    """The least `needed`, or failing that `score`, of an omitted argument that is written. None means the defaults."""
    cases: Sequence[str] = ("ga", "o", "ni")
    brackets: str = "（）"
    """Two characters, or none."""
    author: str = "私"
    """The word for the author. An empty one leaves them unsaid."""
    reader: str = "あなた"
    base_cases: bool = False
    """Whether cases are those of the verb's active form, as a model trained on NAIST gives them."""
    we: str = "私たち"
    names: bool = True
    """Whether pronouns get their names."""
    replace: bool = False
    """Whether a name takes its pronoun's place, and does not stand beside it."""

    def __post_init__(self) -> None:
        cases = self.cases.replace(",", " ").split() if isinstance(self.cases, str) else self.cases
        object.__setattr__(self, "cases", tuple(cases))
        object.__setattr__(self, "brackets", "" if self.brackets in ("none", None, False) else self.brackets)
        check_threshold(self.threshold)
        if not self.cases or set(self.cases) - set(CASES):
            raise ZarError(f"Cannot restore the cases {', '.join(self.cases)}. Give some of {', '.join(CASES)}.")
        if not isinstance(self.brackets, str) or len(self.brackets) not in (0, 2):
            raise ZarError(f"Cannot use {self.brackets!r} as brackets. Give two characters, such as [], or none.")
        if self.replace and not self.names:
            raise ZarError("Cannot replace pronouns without their names. Give --replace or --no-names, not both.")

    @property
    def least_score(self) -> float:
        """The threshold for an argument that has no `needed`."""
        return LEAST_SCORE if self.threshold is None else self.threshold

    @property
    def least_needed(self) -> float:
        """The threshold for an argument's `needed`."""
        return LEAST_NEEDED if self.threshold is None else self.threshold

    def is_sure(self, argument: Mapping[str, Any]) -> bool:
        """Say whether an argument reaches the threshold. One that a user added has no score, and does."""
        if argument.get("needed") is not None:
            return argument["needed"] >= self.least_needed
        return argument["score"] is None or argument["score"] >= self.least_score

    def wants(self, case: str) -> bool:
        """Say whether a case is to be written. The outer subject, ga2, is a subject too."""
        return case in self.cases or (case == "ga2" and "ga" in self.cases)

    def word_for(self, person: str) -> str:
        """Return the word for I, we or you. Whoever leaves the author unsaid does not want the default for "we"."""
        we = "" if not self.author and self.we == RestoreOptions.we else self.we
        return {"I": self.author, "we": we, "you": self.reader}[person]

    def settings(self) -> dict[str, Any]:
        """Return the options as an output folder records them, so that one from before some existed still resumes."""
        found = asdict(self) | {"threshold": self.least_score}
        unchanged = [name for name in _RECORDED_IF_GIVEN if found[name] == getattr(RestoreOptions, name)]
        return {name: value for name, value in found.items() if name not in unchanged}

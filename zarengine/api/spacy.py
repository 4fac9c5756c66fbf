"""A spaCy component: `nlp.add_pipe("zarengine")`. spaCy finds it through an entry point."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from itertools import tee
from typing import TYPE_CHECKING, Any

from spacy.language import Language
from spacy.tokens import Doc, Span

if TYPE_CHECKING:
    from zarengine.api.document import Document

_ROW, _BASE_CASES = "zarengine", "zarengine_base_cases"


def _span(doc: Doc, found: Mapping[str, Any], label: str = "") -> Span | None:
    """Return the tokens that cover a span, since spaCy's tokens need not be our words."""
    return (
        None if found["start"] is None else doc.char_span(found["start"], found["end"], label, alignment_mode="expand")
    )


def _document(doc: Doc) -> "Document | None":
    from zarengine.api.document import Document

    return Document(doc.user_data[_ROW], doc.user_data[_BASE_CASES]) if _ROW in doc.user_data else None


def _arguments(span: Span) -> list[dict[str, Any]]:
    """Return the arguments of the predicates that end in a span, each with its own `span`."""
    predicates = span.doc.user_data.get(_ROW, {}).get("predicates", ())
    low, high = (bisect_right(predicates, edge, key=lambda p: p["end"]) for edge in (span.start_char, span.end_char))
    own = (argument for predicate in predicates[low:high] for argument in predicate["arguments"])
    return [argument | {"span": _span(span.doc, argument)} for argument in own]


class Component:
    """Keeps the plain row in `user_data`, so that a `Doc` can still be saved, and sets span groups."""

    def __init__(self, options: dict[str, Any]) -> None:
        from zarengine.api.resolver import Resolver

        self.resolver = Resolver(**options)

    def __call__(self, doc: Doc) -> Doc:
        """Resolve one document."""
        return self._annotate(doc, self.resolver(doc.text))

    def pipe(self, docs: Iterable[Doc], batch_size: int | None = None) -> Iterator[Doc]:
        """Resolve many, in our own batches."""
        docs, texts = tee(docs)
        return map(self._annotate, docs, self.resolver.pipe(doc.text for doc in texts))

    @staticmethod
    def _annotate(doc: Doc, document: "Document") -> Doc:
        row = doc.user_data[_ROW] = document.to_dict()
        doc.user_data[_BASE_CASES] = document.base_cases
        groups = {"predicates": row["predicates"]}
        groups |= {f"coref_clusters_{n}": cluster["mentions"] for n, cluster in enumerate(row["clusters"], 1)}
        for name, members in groups.items():
            doc.spans[name] = [span for member in members if (span := _span(doc, member)) is not None]
        return doc


Doc.set_extension("zarengine", getter=_document, force=True)
Span.set_extension("arguments", getter=_arguments, force=True)


# spaCy forks its workers, which CUDA does not survive.
@Language.factory(
    "zarengine", default_config=dict.fromkeys(("model", "language", "threshold", "workers")) | {"device": "cpu"}
)
def make_component(
    nlp: Language,
    name: str,
    model: str | None,
    language: str | None,
    threshold: float | None,
    device: str | None,
    workers: int | None,
) -> Component:
    """Return the component. The settings are those of `zarengine.load`."""
    return Component(
        {"model": model, "language": language, "threshold": threshold, "device": device, "workers": workers}
    )

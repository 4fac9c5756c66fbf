"""The restore stage: records, or results that need no model, in; results with their restored text out."""

import re
from dataclasses import replace
from threading import Lock
from typing import Any

import pyarrow as pa

from zarengine.corpus.columns import common_schema, conform, python_values
from zarengine.resolve.resolving import ResolveOptions, ResolveStage, string_field
from zarengine.restore.writing import restore_rows
from zarengine.schema.arrays import strings
from zarengine.schema.checking import located
from zarengine.schema.records import COLUMNS, output_names
from zarengine.schema.restore_options import LEAST_SCORE, RestoreOptions
from zarengine.schema.results import INSERTION, LINKS, RESULTS
from zarengine.text.items import Item, read_items
from zarengine.text.rows import make_rows

_ADDED = ("restored", "insertions")
_READ = ("language", "text", "sentences", "predicates", "clusters", "error")
_STARTING = Lock()


class RestoreStage:
    """A record that has `predicates` is a result already. The model starts only when another record needs it."""

    def __init__(self, resolving: ResolveOptions, options: RestoreOptions) -> None:
        self.resolver = ResolveStage(resolving)
        config = self.resolver.folder.config
        if config.language == "ja" and options.least_score < config.thresholds[0]:
            self.resolver.options = replace(resolving, threshold=options.least_score)
        self.options = replace(options, base_cases=options.base_cases or config.base_cases)
        self.needs_gpu = self.resolver.needs_gpu

    def start(self, cores: int | None) -> None:
        """Get ready to run on so many cores."""
        self._cores = cores
        self._started = False

    def settings(self) -> dict[str, Any]:
        """Return all that decides the results, as JSON values."""
        restoring = self.options.settings()
        # The default threshold is recorded as LEAST_SCORE, but means another for `needed` than that value does.
        if self.options.threshold == LEAST_SCORE and "needed" in self.resolver.folder.config.options:
            restoring["least_needed"] = self.options.least_needed
        return self.resolver.settings() | {"stage": "restore", "restoring": restoring}

    def __call__(self, records: pa.RecordBatch) -> pa.RecordBatch:
        """Return one row per record, with `restored` and `insertions` between our fields and the user's own."""
        results = self._saved(records) if "predicates" in records.schema.names else self._resolve(records)
        rows = results.select(_READ).to_pylist()
        for row, markup in zip(rows, string_field(records, "markup"), strict=True):
            row["markup"] = markup
        restored = restore_rows(rows, self.options)
        texts = strings([found.text for found in restored])
        insertions = pa.array([found.insertions for found in restored], pa.list_(INSERTION))
        ours = len(RESULTS)
        columns = [*results.columns[:ours], texts, insertions, *results.columns[ours:]]
        names = [*RESULTS.names, *_ADDED, *output_names(results.schema.names[ours:], _ADDED)]
        return pa.RecordBatch.from_arrays(columns, names)

    def _resolve(self, records: pa.RecordBatch) -> pa.RecordBatch:
        with _STARTING:
            if not self._started:
                self.resolver.start(self._cores)
                self._started = True
        return self.resolver(records)

    def _saved(self, records: pa.RecordBatch) -> pa.RecordBatch:
        """Return records that are results as those results, and resolve any others among them."""
        names = records.schema.names[len(COLUMNS) :]
        # Reading renamed our `error` past any that the user had.
        error_name = max((name for name in names if re.fullmatch("(input_)+error", name)), key=len, default="")
        stored = {name: python_values(records[name]) for name in (*LINKS, error_name) if name in names}
        made_anew = _ADDED if "insertions" in names else ()
        bare = records.drop_columns([name for name in names if name in stored or name in made_anew])

        items = read_items(bare, self.resolver.options.language)
        rows = []
        for at, item in enumerate(items):
            row = {name: values[at] for name, values in stored.items()}
            if row.get(error_name):
                item.error = str(row[error_name])
                item.text = bare["text"][at].as_py()
                item.speech = None
            rows.append(_checked(row, item))
        links = {name: pa.array([row[name] for row in rows], kind) for name, kind in LINKS.items()}
        saved = make_rows(bare, items, links)

        unresolved = [at for at, predicates in enumerate(stored["predicates"]) if predicates is None]
        return _with_rows(saved, unresolved, self._resolve(records.take(unresolved))) if unresolved else saved


def _checked(row: dict[str, Any], item: Item) -> dict[str, Any]:
    """Return a stored row's LINKS. They are empty if it has an error, or gets one here for not being a result."""
    if not item.error and row["predicates"] is not None:
        try:
            return located(row | {"text": item.text})
        except ValueError as cause:
            item.reject(f"Not a result ({cause}). Correct it, or remove its predicates field.")
    return located({})


def _with_rows(batch: pa.RecordBatch, places: list[int], others: pa.RecordBatch) -> pa.RecordBatch:
    """Return a batch in which the rows at some places are those of another."""
    schema = common_schema([batch.schema, others.schema])
    both = pa.concat_batches([conform(batch, schema), conform(others, schema)])
    order = list(range(len(batch)))
    for number, place in enumerate(places):
        order[place] = len(batch) + number
    return both.take(order)

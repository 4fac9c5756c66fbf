"""The restore stage: records, or results that need no model, in; results with their restored text out."""

import re
from dataclasses import asdict, replace
from threading import Lock
from typing import Any

import pyarrow as pa

from zarengine.corpus.columns import common_schema, conform, python_values
from zarengine.japanese.restoration.writing import restore_rows
from zarengine.resolve.resolving import ResolveOptions, ResolveStage
from zarengine.schema.arrays import strings
from zarengine.schema.checking import located
from zarengine.schema.records import COLUMNS, output_names
from zarengine.schema.restore_options import RestoreOptions
from zarengine.schema.results import INSERTION, LINKS, RESULTS
from zarengine.text.items import read_items
from zarengine.text.rows import make_rows

_ADDED = ("restored", "insertions")
_STARTING = Lock()


class RestoreStage:
    """A record that has `predicates` is a result already. The model starts only when another record needs it."""

    def __init__(self, resolving: ResolveOptions, options: RestoreOptions) -> None:
        self.resolver = ResolveStage(resolving)
        config = self.resolver.folder.config
        if config.language == "ja" and options.threshold < config.thresholds[0]:
            self.resolver.options = replace(resolving, threshold=options.threshold)
        self.options = replace(options, base_cases=options.base_cases or config.base_cases)
        self.needs_gpu = self.resolver.needs_gpu

    def start(self, cores: int | None) -> None:
        """Get ready to run on so many cores."""
        self._cores, self._started = cores, False

    def settings(self) -> dict[str, Any]:
        """Return all that decides the results, as JSON values."""
        return self.resolver.settings() | {"stage": "restore", "restoring": asdict(self.options)}

    def _resolve(self, records: pa.RecordBatch) -> pa.RecordBatch:
        with _STARTING:
            if not self._started:
                self.resolver.start(self._cores)
                self._started = True
        return self.resolver(records)

    def __call__(self, records: pa.RecordBatch) -> pa.RecordBatch:
        """Return one row per record."""
        results = self._saved(records) if "predicates" in records.schema.names else self._resolve(records)
        rows = results.select(["text", "sentences", "predicates", "clusters"]).to_pylist()
        texts, insertions = zip(*restore_rows(rows, self.options), strict=True) if rows else ((), ())
        ours, names = len(RESULTS), results.schema.names
        columns = [
            *results.columns[:ours],
            strings(texts),
            pa.array(insertions, pa.list_(INSERTION)),
            *results.columns[ours:],
        ]
        return pa.RecordBatch.from_arrays(columns, [*names[:ours], *_ADDED, *output_names(names[ours:], _ADDED)])

    def _saved(self, records: pa.RecordBatch) -> pa.RecordBatch:
        """Return records that are results as those results, and resolve any others among them."""
        names = records.schema.names[len(COLUMNS) :]
        # Reading renamed our `error` past any that the user had.
        error = max((name for name in names if re.fullmatch("(input_)+error", name)), key=len, default="input_error")
        present = [name for name in (*LINKS, error) if name in names]
        values = {name: python_values(records[name]) for name in present}
        earlier = _ADDED if "insertions" in names else ()  # what restoring added before is made anew
        bare = records.drop_columns([name for name in names if name in (*present, *earlier)])
        items, rows = read_items(bare, self.resolver.options.language), []
        raw = [at for at, found in enumerate(values["predicates"]) if found is None]
        for at, item in enumerate(items):
            row = {name: found[at] for name, found in values.items()}
            if row.get(error):
                item.error, item.text, item.speech = str(row[error]), bare["text"][at].as_py(), None
            try:
                rows.append(located({} if item.error or row["predicates"] is None else row | {"text": item.text}))
            except ValueError as cause:
                item.reject(f"Not a result ({cause}). Correct it, or remove its predicates field.")
                rows.append(located({}))
        saved = make_rows(
            bare, items, {name: pa.array([row[name] for row in rows], kind) for name, kind in LINKS.items()}
        )
        if not raw:
            return saved
        resolved = self._resolve(records.take(raw))
        schema, fresh = common_schema([saved.schema, resolved.schema]), {at: len(items) + n for n, at in enumerate(raw)}
        both = pa.concat_batches([conform(saved, schema), conform(resolved, schema)])
        return both.take([fresh.get(at, at) for at in range(len(items))])

"""The restore stage: records, or results that need no model, in; results with their restored text out."""

import json
from dataclasses import asdict, replace
from threading import Lock
from typing import Any

import pyarrow as pa

from zarengine.corpus.jsonl import as_json
from zarengine.resolve.stage import ResolveOptions, ResolveStage
from zarengine.restore.options import RestoreOptions
from zarengine.restore.writing import restore_rows
from zarengine.schema.arrays import strings
from zarengine.schema.records import COLUMNS, output_names
from zarengine.schema.results import INSERTION, LINKS, RESULTS
from zarengine.speech.stage import make_rows
from zarengine.text.corrected import located
from zarengine.text.items import read_items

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
        present = [name for name in (*LINKS, "input_error") if name in records.schema.names]
        values = {name: [json.loads(text or "null") for text in as_json(records[name]).to_pylist()] for name in present}
        earlier = _ADDED if "insertions" in records.schema.names else ()  # what restoring added before is made anew
        bare = records.drop_columns(
            [name for name in records.schema.names[len(COLUMNS) :] if name in (*present, *earlier)]
        )
        items, rows = read_items(bare, self.resolver.options.language), []
        for at, item in enumerate(items):
            row = {name: found[at] for name, found in values.items()}
            item.error = str(row["input_error"]) if row.get("input_error") else item.error
            try:
                rows.append(located({} if item.error else row | {"text": item.text}))
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                item.reject(f"Not a result ({error!r:.120}). Correct it, or remove its predicates field.")
                rows.append(located({}))
        saved = make_rows(
            bare, items, {name: pa.array([row[name] for row in rows], kind) for name, kind in LINKS.items()}
        )
        raw = [at for at, item in enumerate(items) if values["predicates"][at] is None and not item.error]
        if not raw:
            return saved
        fresh = {at: len(items) + number for number, at in enumerate(raw)}
        return pa.concat_batches([saved, self._resolve(bare.take(raw))]).take(
            [fresh.get(at, at) for at in range(len(items))]
        )

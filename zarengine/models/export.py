"""Writes a trained model's weights, and the ONNX graph that refers to them by name."""

import copy
import io
import warnings
from collections.abc import Sequence
from dataclasses import replace
from inspect import signature
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from safetensors.numpy import save
from torch import Tensor, nn
from transformers import AttentionInterface

from zarengine.models.encoder import has_plain_attention
from zarengine.models.folder import GRAPH, SCALE, SCORER_TABLES, TOKENIZER, WEIGHTS, Config
from zarengine.models.packing import BOOK, CODES, Packed, compress
from zarengine.models.quantised import operator, quantise
from zarengine.text.subwords import Splitter

SAMPLES = 48
"""About so many inputs show which of a model's values are huge."""


class Storage(NamedTuple):
    """How weights are written."""

    int8: bool
    rounding: float = 0
    """See `quantise`. Rounded weights are compressed."""
    packed: Packed | None = None
    """What stands for the word embeddings."""


def _attention(module: nn.Module, query: Tensor, key: Tensor, value: Tensor, *_: Any, **__: Any) -> tuple[Tensor, None]:
    heads, size = int(query.shape[1]), int(query.shape[3])
    joined = [states.transpose(1, 2).reshape(1, -1, heads * size) for states in (query, key, value)]
    return operator("MultiHeadAttention", joined[0].shape, *joined, num_heads_i=heads), None


AttentionInterface.register("onnxruntime", _attention)


def scorer_tables(model: Any) -> dict[str, np.ndarray]:
    """Return, by their names in a model folder, the arrays that scoring outside the graph takes."""
    tables = [*model.scorer.tables(), *([model.scorer.prosody] if hasattr(model.scorer, "prosody") else [])]
    return {name: t.detach().float().cpu().numpy().copy() for name, t in zip(SCORER_TABLES, tables, strict=False)}


def export_model(
    model: Any,
    splitter: Splitter,
    config: Config,
    folder: Path,
    storage: Storage,
    samples: Sequence[Sequence[np.ndarray]],
    lemmas: np.ndarray | None = None,
) -> None:
    """Write all of a model folder but its card. `samples` are typical inputs of the model.

    AS and AS-PZERO have no graph, and cannot be int8.
    """
    model, arrays = copy.deepcopy(model).cpu().float().eval(), {} if lemmas is None else {"lemmas": lemmas}
    embeddings = next(name for name, part in model.named_modules() if part is model.encoder.get_input_embeddings())
    if hasattr(model, "scorer"):
        arrays |= scorer_tables(model)
        inputs = [[torch.from_numpy(array)[None] for array in sample] for sample in samples]
        if storage.int8:
            quantise(model, inputs, storage.rounding)
        model.encoder.set_attn_implementation("onnxruntime" if has_plain_attention(model.encoder) else "eager")
        example = dict(
            zip(signature(model.forward).parameters, max(inputs, key=lambda x: x[-1].shape[1]), strict=False)
        )
        config = replace(config, graph_tensors=_write_graph(model, example, folder))
    arrays |= {name: np.ascontiguousarray(tensor.numpy()) for name, tensor in model.state_dict().items()}
    if storage.packed and arrays[name := f"{embeddings}.weight"].dtype == np.int8:
        del arrays[name]
        arrays |= zip((name + CODES, name + BOOK, name + SCALE), storage.packed, strict=True)
    (folder / WEIGHTS).write_bytes(save(compress(arrays) if storage.rounding else arrays))
    splitter.tokenizer.save(str(folder / TOKENIZER), pretty=False)
    config.save(folder)


def _write_graph(model: nn.Module, inputs: dict[str, Tensor], folder: Path) -> tuple[str, ...]:
    """Write the graph without its weights, and return their names."""
    graph = trace(model, inputs)
    external = [initializer for initializer in graph.graph.initializer if initializer.name in model.state_dict()]
    for initializer in external:
        onnx.external_data_helper.set_external_data(initializer, WEIGHTS)
        initializer.ClearField("raw_data")
    (folder / GRAPH).write_bytes(graph.SerializeToString())
    return tuple(initializer.name for initializer in external)


def trace(model: nn.Module, inputs: dict[str, Tensor]) -> onnx.ModelProto:
    """Return the graph of a model whose inputs have a first axis of 1, and a second of any length."""
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        # The newer exporter unrolls LSTMs to the example's length. Folding constants would rename the weights.
        torch.onnx.export(
            model,
            tuple(inputs.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=["states"],
            dynamic_axes={name: {1: f"{name}_length"} for name in [*inputs, "states"]},
            opset_version=20,
            do_constant_folding=False,
            dynamo=False,
        )
    graph = onnx.load_from_string(buffer.getvalue())
    # Names would be two thirds of the file, and comments hold source paths of the machine that trained it.
    short = {name: f"v{at}" for at, name in enumerate(name for node in graph.graph.node for name in node.output)}
    short |= {"states": "states"}
    encoded = [node.name for node in graph.graph.node if node.name.startswith("/encoder/")][-1:]
    for node in graph.graph.node:
        node.ClearField("doc_string")
        node.name = node.name if node.name in encoded else ""  # the benchmark cuts the encoder out there
        for names in (node.input, node.output):
            names[:] = [short.get(name, name) for name in names]
    graph.graph.ClearField("value_info")
    return graph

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

from zarengine.models.digests import write_digests
from zarengine.models.encoder import has_plain_attention
from zarengine.models.folder import DIGESTED, GRAPH, SCALE, SCORER_TABLES, TOKENIZER, WEIGHTS, Config
from zarengine.models.packing import BOOK, CODES, Packed, compress
from zarengine.models.quantised import operator, quantise
from zarengine.text.subwords import Splitter

SAMPLES = 48
"""About so many inputs are enough to show `quantise` which of a model's values are huge."""
_OUTPUT = "states"


class Storage(NamedTuple):
    """How weights are written."""

    int8: bool
    rounding: float = 0
    """See `quantise`. Rounded weights are compressed."""
    packed: Packed | None = None
    """The word embeddings, where they are stored packed."""


def _attention(module: nn.Module, query: Tensor, key: Tensor, value: Tensor, *_: Any, **__: Any) -> tuple[Tensor, None]:
    """Put ONNX Runtime's fused attention into the graph. It takes the heads side by side."""
    heads = int(query.shape[1])
    head_size = int(query.shape[3])
    joined = [states.transpose(1, 2).reshape(1, -1, heads * head_size) for states in (query, key, value)]
    return operator("MultiHeadAttention", joined[0].shape, *joined, num_heads_i=heads), None


AttentionInterface.register("onnxruntime", _attention)


def scorer_tables(model: Any) -> dict[str, np.ndarray]:
    """Return, by their names in a model folder, the arrays that scoring outside the graph takes."""
    tables = list(model.scorer.tables())
    if hasattr(model.scorer, "prosody"):
        tables.append(model.scorer.prosody)
    arrays = [table.detach().float().cpu().numpy().copy() for table in tables]
    return dict(zip(SCORER_TABLES, arrays, strict=False))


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

    A model without a `scorer`, such as AS or AS-PZERO, gets no graph and cannot be int8.
    """
    model = copy.deepcopy(model).cpu().float().eval()
    embeddings = model.encoder.get_input_embeddings()
    embeddings_name = next(f"{name}.weight" for name, part in model.named_modules() if part is embeddings)
    arrays = {} if lemmas is None else {"lemmas": lemmas}
    if hasattr(model, "scorer"):
        arrays |= scorer_tables(model)
        inputs = [[torch.from_numpy(array)[None] for array in sample] for sample in samples]
        if storage.int8:
            quantise(model, inputs, storage.rounding)
        config = replace(config, graph_tensors=_write_graph(model, inputs, folder))
    arrays |= {name: np.ascontiguousarray(tensor.numpy()) for name, tensor in model.state_dict().items()}
    if storage.packed and arrays[embeddings_name].dtype == np.int8:
        del arrays[embeddings_name]
        arrays[embeddings_name + CODES] = storage.packed.codes
        arrays[embeddings_name + BOOK] = storage.packed.book
        arrays[embeddings_name + SCALE] = storage.packed.scale
    if storage.rounding:
        arrays = compress(arrays)
    (folder / WEIGHTS).write_bytes(save(arrays))
    splitter.tokenizer.save(str(folder / TOKENIZER), pretty=False)
    config.save(folder)
    write_digests(folder, DIGESTED)


def _write_graph(model: Any, samples: Sequence[Sequence[Tensor]], folder: Path) -> tuple[str, ...]:
    """Write a model's graph without its weights, and return the names of the weights that it refers to."""
    model.encoder.set_attn_implementation("onnxruntime" if has_plain_attention(model.encoder) else "eager")
    longest = max(samples, key=lambda inputs: inputs[-1].shape[1])
    graph = trace(model, dict(zip(signature(model.forward).parameters, longest, strict=False)))
    weights = model.state_dict()
    external = [initializer for initializer in graph.graph.initializer if initializer.name in weights]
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
            output_names=[_OUTPUT],
            dynamic_axes={name: {1: f"{name}_length"} for name in [*inputs, _OUTPUT]},
            opset_version=20,
            do_constant_folding=False,
            dynamo=False,
        )
    traced = onnx.load_from_string(buffer.getvalue())
    _strip_names(traced.graph)
    return traced


def _strip_names(graph: onnx.GraphProto) -> None:
    """Shorten a graph's names, which are two thirds of it, and drop its comments, which hold this machine's paths."""
    values = [name for node in graph.node for name in node.output]
    short = {name: f"v{number}" for number, name in enumerate(values) if name != _OUTPUT}
    # The encoder's last node keeps its name, so that a benchmark can cut the encoder out.
    kept_names = [node.name for node in graph.node if node.name.startswith("/encoder/")][-1:]
    for node in graph.node:
        node.ClearField("doc_string")
        if node.name not in kept_names:
            node.name = ""
        node.input[:] = [short.get(name, name) for name in node.input]
        node.output[:] = [short.get(name, name) for name in node.output]
    graph.ClearField("value_info")

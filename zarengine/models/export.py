"""Writes a trained model's weights, and the ONNX graph that refers to them by name."""

import copy
import io
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from safetensors.numpy import save
from torch import Tensor, nn
from transformers import AttentionInterface

from zarengine.models.folder import GRAPH, SCORER_TABLES, TOKENIZER, WEIGHTS, Config
from zarengine.models.fused import FusedModel
from zarengine.models.quantised import operator, quantise
from zarengine.text.features import Featuriser

# Encoders whose attention is the plain one over the whole window, which ONNX Runtime has as one operator.
_PLAIN_ATTENTION = ("bert", "roberta", "xlm-roberta", "electra")


def _attention(module: nn.Module, query: Tensor, key: Tensor, value: Tensor, *_: Any, **__: Any) -> tuple[Tensor, None]:
    heads, size = int(query.shape[1]), int(query.shape[3])
    joined = [states.transpose(1, 2).reshape(1, -1, heads * size) for states in (query, key, value)]
    return operator("MultiHeadAttention", joined[0].shape, *joined, num_heads_i=heads), None


AttentionInterface.register("onnxruntime", _attention)


def export_model(model: Any, featuriser: Featuriser, config: Config, folder: Path, int8: bool) -> None:
    """Write all of a model folder but its card. Only the fused model has a graph, and can be int8."""
    model, tensors = copy.deepcopy(model).cpu().float().eval(), {}
    if isinstance(model, FusedModel):
        tensors = {
            name: table.detach().clone() for name, table in zip(SCORER_TABLES, model.scorer.tables(), strict=True)
        }
        if int8:
            quantise(model)
        config = replace(config, graph_tensors=_write_graph(model, config.vocabulary.unknown, folder))
    arrays = {name: np.ascontiguousarray(tensor.numpy()) for name, tensor in (model.state_dict() | tensors).items()}
    (folder / WEIGHTS).write_bytes(save(arrays | {"lemmas": featuriser.lemmas}))
    featuriser.splitter.tokenizer.save(str(folder / TOKENIZER), pretty=False)
    config.save(folder)


def _write_graph(model: FusedModel, token: int, folder: Path) -> tuple[str, ...]:
    """Write the graph without its weights, and return their names."""
    example = (torch.full((1, 9), token), torch.zeros(1, 6, 5).long(), torch.arange(4)[None])
    graph = _trace(model, model.encoder, dict(zip(("tokens", "words", "nodes"), example, strict=True)))
    external = [initializer for initializer in graph.graph.initializer if initializer.name in model.state_dict()]
    for initializer in external:
        onnx.external_data_helper.set_external_data(initializer, WEIGHTS)
        initializer.ClearField("raw_data")
    for node in graph.graph.node:
        node.ClearField("doc_string")  # source paths of the machine that trained it
    (folder / GRAPH).write_bytes(graph.SerializeToString())
    return tuple(initializer.name for initializer in external)


def _trace(model: nn.Module, encoder: Any, inputs: dict[str, Tensor]) -> onnx.ModelProto:
    """Return the graph of a model that takes one unpadded window, of any length."""
    encoder.set_attn_implementation("onnxruntime" if encoder.config.model_type in _PLAIN_ATTENTION else "eager")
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
    return onnx.load_from_string(buffer.getvalue())

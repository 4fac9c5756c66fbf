"""What resolving is compared with. These are only timed, so BERT has random weights."""

import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from math import ceil
from typing import Any

import numpy as np

from zarengine.bench.base import Bench, timed
from zarengine.models.folder import GRAPH
from zarengine.models.onnx_network import open_session

_LAYERS, _WIDTH, _HEADS, _VOCABULARY = 12, 768, 12, 32_000  # BERT-base
_FP32_BATCH = 2048  # tokens, shared by all cores
_INT8_BATCH = 512  # tokens, for each core


def pass_lengths(document_tokens: Iterable[int], window: int) -> list[int]:
    """Return the lengths of a baseline's inputs. They hold each token once, so it pays for no overlap of windows."""
    lengths = []
    for tokens in filter(None, document_tokens):
        passes = ceil(tokens / (window - 2))
        lengths += [tokens // passes + 2] * passes
    return lengths


def bert_tokens_per_second(bench: Bench, lengths: Sequence[int], layers: int = _LAYERS) -> float:
    """Time BERT-base's `layers` in fp32 PyTorch, with no head and no padding, on a sample of these lengths."""
    import torch
    from transformers import BertConfig, BertModel

    torch.set_num_threads(bench.cores)
    model = BertModel(BertConfig(vocab_size=_VOCABULARY, num_hidden_layers=layers), add_pooling_layer=False).eval()
    with torch.inference_mode():
        return _sampled_rate(lambda tokens: model(torch.from_numpy(tokens)), lengths, _FP32_BATCH, bench.seconds)


def int8_bert_tokens_per_second(bench: Bench, lengths: Sequence[int]) -> float:
    """Time BERT-base in int8 on ONNX Runtime as our own model runs there, with a batch on each core."""
    session = open_session(_int8_bert(), {})

    def on_one_core(_: int) -> float:
        return _sampled_rate(lambda tokens: session.run(None, {"tokens": tokens}), lengths, _INT8_BATCH, bench.seconds)

    with ThreadPoolExecutor(bench.cores) as pool:
        return sum(pool.map(on_one_core, range(bench.cores)))


def _sampled_rate(
    encode: Callable[[np.ndarray], object], lengths: Sequence[int], batch_tokens: int, seconds: float
) -> float:
    """Return an encoder's tokens a second. Every batch is full and of one length, which no real corpus would allow."""
    random = np.random.default_rng(0)
    encode(np.ones((2, 64), np.int64))
    deadline = time.perf_counter() + seconds
    seconds_per_token = []
    for length in random.choice(lengths, 1000, p=np.asarray(lengths) / np.sum(lengths)).tolist():
        batch = random.integers(_VOCABULARY, size=(max(1, batch_tokens // length), length))
        started = time.perf_counter()
        encode(batch)
        seconds_per_token.append((time.perf_counter() - started) / batch.size)
        if time.perf_counter() >= deadline:
            break
    return 1 / float(np.mean(seconds_per_token))


def _int8_bert() -> bytes:
    """Return the graph of BERT-base, in the fused operators of ONNX Runtime's optimiser and quantiser.

    It lacks only position embeddings and an attention mask, which would slow it a little.
    """
    from onnx import TensorProto, helper, numpy_helper

    random = np.random.default_rng(0)
    nodes: list[Any] = []
    weights: dict[str, np.ndarray] = {}

    def node(operator: str, *inputs: str | np.ndarray, outputs: int = 1, domain: str = "", **attributes: Any) -> Any:
        """Add an operator, whose inputs are weights or earlier outputs, and return the names of its outputs."""
        name = f"node{len(nodes)}"
        input_names = [f"{name}.in{at}" if isinstance(given, np.ndarray) else given for at, given in enumerate(inputs)]
        for input_name, given in zip(input_names, inputs, strict=True):
            if isinstance(given, np.ndarray):
                weights[input_name] = given
        output_names = [f"{name}.out{at}" for at in range(outputs)]
        nodes.append(helper.make_node(operator, input_names, output_names, domain=domain, **attributes))
        return output_names if outputs > 1 else output_names[0]

    fused = partial(node, domain="com.microsoft")
    scale = np.array(0.0005, np.float32)

    def matrix(rows: int, columns: int) -> np.ndarray:
        return random.integers(-64, 64, (rows, columns), np.int8)

    def zeros(size: int) -> np.ndarray:
        return np.zeros(size, np.float32)

    def linear(states: str, rows: int, columns: int) -> str:
        return fused("DynamicQuantizeMatMul", states, matrix(rows, columns), scale, "", zeros(columns))

    def add_and_normalise(states: str, change: str) -> str:
        return fused("SkipLayerNormalization", states, change, np.ones(_WIDTH, np.float32), zeros(_WIDTH))

    states = node("DequantizeLinear", node("Gather", matrix(_VOCABULARY, _WIDTH), "tokens"), scale)
    for _ in range(_LAYERS):
        quantised, step, zero = node("DynamicQuantizeLinear", states, outputs=3)
        projection = (matrix(_WIDTH, 3 * _WIDTH), zeros(3 * _WIDTH))
        attended = fused("QAttention", quantised, *projection, step, scale, "", zero, num_heads=_HEADS)
        states = add_and_normalise(states, linear(attended, _WIDTH, _WIDTH))
        hidden = fused("Gelu", linear(states, _WIDTH, 4 * _WIDTH))
        states = add_and_normalise(states, linear(hidden, 4 * _WIDTH, _WIDTH))

    tokens = helper.make_tensor_value_info("tokens", TensorProto.INT64, ["batch", "length"])
    output = helper.make_tensor_value_info(states, TensorProto.FLOAT, None)
    stored = [numpy_helper.from_array(weight, name) for name, weight in weights.items()]
    graph = helper.make_graph(nodes, "bert", [tokens], [output], stored)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()


def encoder_seconds(bench: Bench, windows: Sequence[np.ndarray]) -> float:
    """Time our own encoder, cut out of the model's graph, on windows that are already tokenised."""
    import onnx

    model = onnx.load(bench.folder.path / GRAPH, load_external_data=False)
    graph = model.graph
    last = [node for node in graph.node if node.name.startswith("/encoder/")][-1]
    needed = {last.output[0]}
    nodes: list[onnx.NodeProto] = []
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            needed.update(node.input)
            nodes.insert(0, node)
    weights = [weight for weight in graph.initializer if weight.name in needed]
    output = onnx.helper.make_tensor_value_info(last.output[0], onnx.TensorProto.FLOAT, None)
    graph.CopyFrom(onnx.helper.make_graph(nodes, "encoder", graph.input[:1], [output], weights))
    tensors = {name: tensor for name, tensor in bench.folder.graph_tensors().items() if name in needed}
    session = open_session(model.SerializeToString(), tensors)

    def encode(share: int) -> None:
        for tokens in windows[share :: bench.cores]:
            session.run(None, {"tokens": tokens[None]})

    with ThreadPoolExecutor(bench.cores) as pool:
        return timed(lambda: list(pool.map(encode, range(bench.cores))))

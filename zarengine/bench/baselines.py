"""What resolving is compared with. These are only timed, so BERT has random weights."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from zarengine.bench.base import Bench, timed
from zarengine.models.folder import GRAPH
from zarengine.models.onnx_network import open_session

_BATCH_TOKENS = 2048


def bert_tokens_per_second(bench: Bench, lengths: Sequence[int], layers: int = 12) -> float:
    """Time BERT-base's `layers` in fp32 PyTorch, with no head and no padding, on a sample of these lengths."""
    import torch
    from transformers import BertConfig, BertModel

    torch.set_num_threads(bench.cores)
    model = BertModel(BertConfig(vocab_size=32_000, num_hidden_layers=layers), add_pooling_layer=False).eval()
    # Every batch is full and of one length, which no real corpus would allow.
    shares = np.asarray(lengths) / np.sum(lengths)
    spent, rates = 0.0, list[float]()
    with torch.inference_mode():
        model(torch.ones(8, 64, dtype=torch.long))
        for length in np.random.default_rng(0).choice(lengths, 1000, p=shares).tolist():
            batch = torch.randint(32_000, (max(1, _BATCH_TOKENS // length), length))
            started = time.perf_counter()
            model(batch)
            seconds = time.perf_counter() - started
            rates.append(seconds / batch.numel())
            if (spent := spent + seconds) >= bench.seconds:
                break
    return 1 / float(np.mean(rates))


def encoder_seconds(bench: Bench, windows: Sequence[np.ndarray]) -> float:
    """Time our own encoder, cut out of the model's graph, on windows that are already tokenised."""
    import onnx

    model = onnx.load(bench.folder.path / GRAPH, load_external_data=False)
    graph = model.graph
    last = [node for node in graph.node if node.name.startswith("/encoder/")][-1]
    needed, nodes = {last.output[0]}, list[onnx.NodeProto]()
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

"""The fused scorer of zarengine.kernels.scorer in Triton, for padded batches. It too keeps no query's scores."""

import torch
import triton
import triton.language as tl
from torch import Tensor

_CANDIDATES, _RELATIONS = 32, 16  # at a time; tl.dot takes no fewer than 16 columns


@triton.jit
def _score(  # type: ignore[no-untyped-def]
    states, pairs, table, weights, bias, best_out, best_chance_out, any_chance_out, nodes,
    RELATIONS: tl.constexpr, SPECIALS: tl.constexpr, HIDDEN: tl.constexpr, DOT: tl.constexpr,
    BLOCK_C: tl.constexpr, BLOCK_R: tl.constexpr, BLOCK_H: tl.constexpr, BLOCK_D: tl.constexpr,
):  # fmt: skip
    """One program answers all relations of one query, with a running softmax over blocks of candidates."""
    query = tl.program_id(0).to(tl.int64)
    width: tl.constexpr = 2 * HIDDEN + RELATIONS * (2 * DOT + SPECIALS)
    own, window = states + query * width, states + query // nodes * nodes * width
    r, h, d = tl.arange(0, BLOCK_R), tl.arange(0, BLOCK_H), tl.arange(0, BLOCK_D)
    is_r, is_h, is_d = r < RELATIONS, h < HIDDEN, d < DOT
    asking = tl.load(own + h, is_h, 0).to(tl.float32)
    mixing = tl.load(weights + r[None, :] * HIDDEN + h[:, None], is_r[None, :] & is_h[:, None], 0)

    specials = own + 2 * HIDDEN + 2 * RELATIONS * DOT + r * SPECIALS
    none = tl.load(specials, is_r, 0).to(tl.float32)
    top, total, best = (
        tl.full([BLOCK_R], -1e30, tl.float32),
        tl.zeros([BLOCK_R], tl.float32),
        tl.zeros([BLOCK_R], tl.int32),
    )
    for option in tl.static_range(1, SPECIALS):
        score = tl.load(specials + option, is_r, 0).to(tl.float32)
        best, higher = tl.where(score > top, option - SPECIALS, best), tl.maximum(top, score)
        top, total = higher, total * tl.exp(top - higher) + tl.exp(score - higher)

    for first in range(0, nodes, BLOCK_C):
        c = first + tl.arange(0, BLOCK_C)
        feature = tl.load(pairs + query * nodes + c, c < nodes, 255).to(tl.int32)
        reached, others = (feature != 255)[:, None], (window + c * width)[:, None]
        units = tl.load(others + HIDDEN + h[None, :], reached & is_h[None, :], 0).to(tl.float32) + asking[None, :]
        units += tl.load(table + feature[:, None] * HIDDEN + h[None, :], reached & is_h[None, :], 0)
        scores = tl.dot(tl.maximum(units, 0.0), mixing)
        scores += tl.load(bias + feature[:, None] * RELATIONS + r[None, :], reached & is_r[None, :], 0)
        for relation in tl.static_range(RELATIONS):
            mine = tl.load(own + 2 * HIDDEN + relation * DOT + d, is_d, 0).to(tl.float32)
            theirs = tl.load(
                others + 2 * HIDDEN + (RELATIONS + relation) * DOT + d[None, :], reached & is_d[None, :], 0
            )
            scores += tl.where(r[None, :] == relation, tl.sum(theirs.to(tl.float32) * mine[None, :], 1)[:, None], 0.0)
        scores = tl.where(reached, scores, -2e30)
        highest = tl.max(scores, 0)
        best, higher = tl.where(highest > top, first + tl.argmax(scores, 0), best), tl.maximum(top, highest)
        top, total = higher, total * tl.exp(top - higher) + tl.sum(tl.exp(scores - higher[None, :]), 0)

    peak = tl.maximum(top, none)
    share = tl.exp(top - peak) / (total * tl.exp(top - peak) + tl.exp(none - peak))
    tl.store(best_out + query * RELATIONS + r, best, is_r)
    tl.store(best_chance_out + query * RELATIONS + r, share, is_r)
    tl.store(any_chance_out + query * RELATIONS + r, total * share, is_r)


def best_answers(
    states: Tensor, pairs: Tensor, table: Tensor, weights: Tensor, bias: Tensor, dot: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the three parts of `Choices`, each windows x queries x relations. `score_options` is the reference."""
    (windows, nodes, width), (relations, hidden) = states.shape, weights.shape
    specials, rest = divmod(width - 2 * hidden - 2 * relations * dot, relations)
    if rest or specials < 1 or relations > _RELATIONS or pairs.shape != (windows, nodes, nodes):
        raise ValueError("the states and pairs do not fit the scorer")
    kinds = (torch.int32, torch.float32, torch.float32)
    best, chance, any_chance = (
        torch.empty(windows, nodes, relations, dtype=kind, device=states.device) for kind in kinds
    )
    inputs = [states.contiguous(), pairs.contiguous(), *(part.float().contiguous() for part in (table, weights, bias))]
    blocks = _CANDIDATES, _RELATIONS, triton.next_power_of_2(hidden), triton.next_power_of_2(dot)
    sizes = nodes, relations, specials, hidden, dot
    # Prefetching stages would take more shared memory than most GPUs have.
    _score[(windows * nodes,)](*inputs, best, chance, any_chance, *sizes, *blocks, num_stages=1)
    return best, chance, any_chance

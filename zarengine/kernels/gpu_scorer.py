"""The fused scorer of zarengine.kernels.scorer in Triton, for padded batches. It too keeps no query's scores.

The tiles are small enough that no register spills: `benchmarks/gpu.py compile` shows that without a GPU.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from zarengine.kernels.pairs import UNREACHABLE

_MOST_RELATIONS = 16  # also the fewest columns that tl.dot takes
LAUNCH = {"num_warps": 4, "num_stages": 1}  # prefetching stages would take more shared memory


@triton.jit(do_not_specialize=["nodes"])  # one compilation serves every batch
def scorer_kernel(  # type: ignore[no-untyped-def]
    states, pairs, table, weights, bias, best_out, best_chance_out, any_chance_out, nodes,
    RELATIONS: tl.constexpr, SPECIALS: tl.constexpr, HIDDEN: tl.constexpr, DOT: tl.constexpr,
    NO_PAIR: tl.constexpr, TILE_CANDIDATES: tl.constexpr, TILE_RELATIONS: tl.constexpr, TILE_UNITS: tl.constexpr,
):  # fmt: skip
    """One program answers all relations of one query, with a running softmax over tiles of candidates."""
    # Where the parts of a node's state begin. The query's units come first.
    CANDIDATE_UNITS: tl.constexpr = HIDDEN
    QUERY_DOTS: tl.constexpr = 2 * HIDDEN
    CANDIDATE_DOTS: tl.constexpr = QUERY_DOTS + RELATIONS * DOT
    SPECIAL_SCORES: tl.constexpr = CANDIDATE_DOTS + RELATIONS * DOT
    WIDTH: tl.constexpr = SPECIAL_SCORES + RELATIONS * SPECIALS

    query = tl.program_id(0).to(tl.int64)
    own_state = states + query * WIDTH
    window_states = states + query // nodes * nodes * WIDTH
    relations = tl.arange(0, TILE_RELATIONS)
    is_relation = relations < RELATIONS

    # Per relation: the best option so far, its score, and the sum of exp(score - top) over all options but "none".
    best = tl.zeros([TILE_RELATIONS], tl.int32)
    top = tl.full([TILE_RELATIONS], -1e30, tl.float32)
    total = tl.zeros([TILE_RELATIONS], tl.float32)
    specials = own_state + SPECIAL_SCORES + relations * SPECIALS
    for option in tl.static_range(1, SPECIALS):
        score = tl.load(specials + option, is_relation, 0).to(tl.float32)
        best = tl.where(score > top, option - SPECIALS, best)
        new_top = tl.maximum(top, score)
        total = total * tl.exp(top - new_top) + tl.exp(score - new_top)
        top = new_top

    for first in range(0, nodes, TILE_CANDIDATES):
        candidates = first + tl.arange(0, TILE_CANDIDATES)
        features = tl.load(pairs + query * nodes + candidates, candidates < nodes, NO_PAIR).to(tl.int32)[:, None]
        reached = features != NO_PAIR
        if tl.min(features) != NO_PAIR:  # padding costs nothing
            candidate_states = window_states + candidates[:, None] * WIDTH
            scores = tl.load(bias + features * RELATIONS + relations[None, :], reached & is_relation[None, :], 0)

            for first_unit in range(0, HIDDEN, TILE_UNITS):
                units = first_unit + tl.arange(0, TILE_UNITS)
                is_unit = units < HIDDEN
                wanted = reached & is_unit[None, :]
                hidden = tl.load(candidate_states + CANDIDATE_UNITS + units[None, :], wanted, 0).to(tl.float32)
                hidden += tl.load(own_state + units, is_unit, 0).to(tl.float32)[None, :]
                hidden += tl.load(table + features * HIDDEN + units[None, :], wanted, 0)
                has_weight = is_relation[None, :] & is_unit[:, None]
                unit_weights = tl.load(weights + relations[None, :] * HIDDEN + units[:, None], has_weight, 0)
                scores = tl.dot(tl.maximum(hidden, 0.0), unit_weights, scores)

            # All relations' dot products are one matrix product, with each relation's query in its own column.
            for first_unit in range(0, RELATIONS * DOT, TILE_UNITS):
                units = first_unit + tl.arange(0, TILE_UNITS)
                is_unit = units < RELATIONS * DOT
                wanted = reached & is_unit[None, :]
                of_query = tl.load(own_state + QUERY_DOTS + units, is_unit, 0).to(tl.float32)
                by_relation = tl.where(units[:, None] // DOT == relations[None, :], of_query[:, None], 0.0)
                of_candidates = tl.load(candidate_states + CANDIDATE_DOTS + units[None, :], wanted, 0).to(tl.float32)
                scores = tl.dot(of_candidates, by_relation, scores)

            scores = tl.where(reached, scores, -2e30)
            tile_top = tl.max(scores, 0)
            best = tl.where(tile_top > top, first + tl.argmax(scores, 0), best)
            new_top = tl.maximum(top, tile_top)
            total = total * tl.exp(top - new_top) + tl.sum(tl.exp(scores - new_top[None, :]), 0)
            top = new_top

    none = tl.load(specials, is_relation, 0).to(tl.float32)
    peak = tl.maximum(top, none)
    best_chance = tl.exp(top - peak) / (total * tl.exp(top - peak) + tl.exp(none - peak))
    outputs = query * RELATIONS + relations
    tl.store(best_out + outputs, best, is_relation)
    tl.store(best_chance_out + outputs, best_chance, is_relation)
    tl.store(any_chance_out + outputs, total * best_chance, is_relation)


def kernel_constants(relations: int, specials: int, hidden: int, dot: int) -> dict[str, Any]:
    """Return the values that the kernel is compiled with, for a scorer's shape."""
    shape = {"RELATIONS": relations, "SPECIALS": specials, "HIDDEN": hidden, "DOT": dot, "NO_PAIR": UNREACHABLE}
    return shape | {"TILE_CANDIDATES": 64, "TILE_RELATIONS": _MOST_RELATIONS, "TILE_UNITS": 32}


def best_answers(
    states: Tensor, pairs: Tensor, table: Tensor, weights: Tensor, bias: Tensor, dot: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the three parts of `Choices`, each windows x queries x relations. `score_options` is the reference."""
    windows, nodes, width = states.shape
    relations, hidden = weights.shape
    specials, rest = divmod(width - 2 * hidden - 2 * relations * dot, relations)
    if rest or specials < 1 or relations > _MOST_RELATIONS or pairs.shape != (windows, nodes, nodes):
        raise ValueError("the states and pairs do not fit the scorer")
    best = torch.empty(windows, nodes, relations, dtype=torch.int32, device=states.device)
    best_chance = torch.empty_like(best, dtype=torch.float32)
    any_chance = torch.empty_like(best_chance)
    tables = [part.float().contiguous() for part in (table, weights, bias)]
    arguments = [states.contiguous(), pairs.contiguous(), *tables, best, best_chance, any_chance, nodes]
    scorer_kernel[(windows * nodes,)](*arguments, **kernel_constants(relations, specials, hidden, dot), **LAUNCH)
    return best, best_chance, any_chance

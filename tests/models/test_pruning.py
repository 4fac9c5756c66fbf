import torch
from torch import nn
from transformers import BertConfig, BertModel

from zarengine.models.blocks import blocks
from zarengine.models.pruning import _Statistics, rank_units


def test_each_step_costs_what_least_squares_cannot_make_up_for():
    torch.manual_seed(0)
    config = BertConfig(vocab_size=8, hidden_size=16, num_attention_heads=4, intermediate_size=24, num_hidden_layers=1)
    for block in blocks(BertModel(config).double().requires_grad_(False)):
        units = torch.randn(200, block.width).double() @ torch.randn(block.width, block.width).double()
        root = torch.randn(16, 16).double()
        target = nn.functional.linear(units, block.output.dense.weight) @ root
        left, total = torch.ones(block.width, dtype=torch.bool), 0
        for dropped, cost in rank_units(block, units.T @ units, root @ root.T):
            assert not block.has_heads or len(set((dropped // 4).tolist())) == 1
            left[dropped], total = False, total + cost
            fitted = units[:, left] @ torch.linalg.lstsq(units[:, left], target).solution
            torch.testing.assert_close((target - fitted).square().sum().item(), total)
        assert left.sum() == 4


def test_a_few_tokens_in_bf16_are_enough_to_rank_units():
    torch.manual_seed(0)
    config = BertConfig(vocab_size=8, hidden_size=16, num_attention_heads=1, intermediate_size=512, num_hidden_layers=1)
    _, block = blocks(BertModel(config).requires_grad_(False))
    seen = _Statistics()
    output = torch.zeros(1, 3, 16, dtype=torch.bfloat16)
    seen.watch(block.output.dense, (torch.randn(1, 3, 512),), output)
    output.backward(torch.randn_like(output))
    assert all(step.cost >= 0 for step in rank_units(block, *seen.covariances()))

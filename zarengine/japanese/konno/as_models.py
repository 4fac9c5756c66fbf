"""AS and AS-PZERO (Konno et al., EMNLP 2021).

Both return passes x cases x tokens log probabilities, where token 0 means "not in the text", and passes x cases x
options log probabilities of "none" and the referents. AS-PZERO has one case a pass.
"""

from typing import Any

import torch
from torch import Tensor, nn

from zarengine.japanese.konno.pzero_head import Selection
from zarengine.japanese.konno.queries import PUBLISHED_CASES
from zarengine.models.encoder import build_encoder, first_position, visible_tokens
from zarengine.models.folder import ModelFolder
from zarengine.models.scoring import FORBIDDEN
from zarengine.schema.errors import ZarError
from zarengine.schema.relations import SPECIALS


def _exophora_head(width: int, cases: int) -> nn.Module:
    """Return the layers that score, for each case, "none" and the referents outside the text."""
    return nn.Sequential(
        nn.Linear(width, width),
        nn.GELU(),
        nn.LayerNorm(width),
        nn.Linear(width, cases * SPECIALS),
        nn.Unflatten(-1, (cases, SPECIALS)),
    )


class ArgumentSelection(nn.Module):
    """AS: the predicate is marked by its token type, and each token gets a score for each case."""

    cases_per_pass = len(PUBLISHED_CASES)

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder
        # Token types are added to the input, so their difference marks as well, also in encoders that have none.
        types: Any = getattr(encoder.embeddings, "token_type_embeddings", None)
        if types is not None and types.num_embeddings > 1:
            mark = (types.weight[1] - types.weight[0]).detach()
        else:
            mark = torch.randn(encoder.get_input_embeddings().embedding_dim) * 0.02
        self.mark = nn.Parameter(mark)
        self.scores = nn.Linear(encoder.config.hidden_size, self.cases_per_pass)
        self.exophora = _exophora_head(encoder.config.hidden_size, self.cases_per_pass)

    def forward(self, tokens: Tensor, lengths: Tensor, marks: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
        """Return the log probabilities of the tokens, and of the options, for what `pad_queries` gave."""
        visible = visible_tokens(tokens, lengths)
        inputs = self.encoder.get_input_embeddings()(tokens) + marks[..., None] * self.mark
        states = self.encoder(inputs_embeds=inputs, attention_mask=visible).last_hidden_state
        scores = self.scores(states).float().transpose(1, 2).masked_fill(~visible[:, None], FORBIDDEN)
        return scores.log_softmax(-1), self.exophora(states[:, 0]).float().log_softmax(-1)


class PzeroSelection(nn.Module):
    """AS-PZERO: the mask of an appended query selects a token with PZERO's own head."""

    cases_per_pass = 1

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        if getattr(encoder.embeddings, "position_embeddings", None) is None:
            raise ZarError(
                f"AS-PZERO adds position embeddings to its query, and this {encoder.config.model_type} encoder has "
                "only relative positions. Use task as or fused, or an encoder such as BERT or XLM-R."
            )
        self.encoder = encoder
        self.selection = Selection(encoder.config.hidden_size)
        self.exophora = _exophora_head(encoder.config.hidden_size, 1)

    def forward(self, tokens: Tensor, lengths: Tensor, marks: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
        """Return the log probabilities of the tokens, and of the options, for what `pad_queries` gave."""
        text_positions = self.encoder.embeddings.position_embeddings(marks + first_position(self.encoder))
        inputs = self.encoder.get_input_embeddings()(tokens) + text_positions * (marks > 0)[..., None]
        states = self.encoder(inputs_embeds=inputs, attention_mask=visible_tokens(tokens, lengths)).last_hidden_state
        passes = torch.arange(len(tokens), device=tokens.device)
        before_query = visible_tokens(tokens, places)
        scores = self.selection(states, before_query, passes, places)
        return scores[:, None], self.exophora(states[:, 0]).float().log_softmax(-1)


PUBLISHED: dict[str, type[ArgumentSelection | PzeroSelection]] = {"as": ArgumentSelection, "as-pzero": PzeroSelection}


def build_module(folder: ModelFolder) -> ArgumentSelection | PzeroSelection:
    """Return a model of a folder's shape, with random weights."""
    return PUBLISHED[folder.config.architecture](build_encoder(folder.config.encoder))

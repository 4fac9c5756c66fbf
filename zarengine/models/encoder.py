"""Hugging Face encoders, cut down to the layers and the vocabulary that we use."""

from typing import Any

import numpy as np
import torch
from torch import nn
from transformers import AutoConfig, AutoModel
from transformers.utils import logging

from zarengine.schema.errors import ZarError


def load_encoder(name: str, layers: int | None, kept: np.ndarray, padding: int, dropout: float) -> nn.Module:
    """Return a pretrained encoder's first `layers`, with only the `kept` rows of its word embeddings."""
    logging.set_verbosity_error()  # it would list every weight of the layers that we drop
    logging.disable_progress_bar()
    try:
        config = AutoConfig.from_pretrained(name)
        if layers is not None:
            if layers > config.num_hidden_layers:
                raise ZarError(f"{name} has {config.num_hidden_layers} layers. Set encoder.layers to at most that.")
            config.num_hidden_layers = layers
            if getattr(config, "layer_types", None):
                config.layer_types = config.layer_types[:layers]
        # Dropping attention weights costs much time, and hidden dropout regularises enough.
        for key, value in (("hidden_dropout_prob", dropout), ("attention_probs_dropout_prob", 0.0)):
            if hasattr(config, key):
                setattr(config, key, value)
        encoder = AutoModel.from_pretrained(name, config=config, dtype=torch.float32)
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ZarError(f"Cannot load the encoder {name}: {cause} Check its name or folder.") from error
    rows = encoder.get_input_embeddings().weight.detach()[kept]
    encoder.set_input_embeddings(nn.Embedding.from_pretrained(rows, freeze=False))
    encoder.config.vocab_size, encoder.config.pad_token_id = len(kept), padding
    return _without_pooler(encoder)


def check_window(encoder: Any, name: str, window: int) -> None:
    """Refuse a window that is longer than the encoder's positions."""
    # RoBERTa's family counts positions from its padding id.
    unused = getattr(getattr(encoder, "embeddings", None), "padding_idx", -1) + 1
    if window > (limit := getattr(encoder.config, "max_position_embeddings", window) - unused):
        raise ZarError(f"{name} reads at most {limit} tokens. Set encoder.window to that or less.")


def build_encoder(settings: dict[str, Any], **options: Any) -> nn.Module:
    """Return an encoder with random weights, from what `describe_encoder` gave."""
    return _without_pooler(AutoModel.from_config(AutoConfig.for_model(**settings), **options))


def describe_encoder(encoder: Any) -> dict[str, Any]:
    """Return an encoder's configuration as JSON values, without the place that it was loaded from."""
    return {key: value for key, value in encoder.config.to_diff_dict().items() if not key.startswith("_")}


def _without_pooler(encoder: Any) -> nn.Module:
    if hasattr(encoder, "pooler"):
        encoder.pooler = None
    return encoder

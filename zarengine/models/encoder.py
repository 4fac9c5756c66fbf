"""Hugging Face encoders, cut down to the layers and the vocabulary that we use."""

from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoModelForMaskedLM
from transformers.utils import SAFE_WEIGHTS_NAME, cached_file, logging

from zarengine.models.blocks import narrow
from zarengine.models.folder import ModelFolder, is_own_model, open_model
from zarengine.models.network import using_device
from zarengine.schema.errors import ZarError


def load_encoder(
    name: str, layers: int | None = None, dropout: float = 0.0, masked_lm: bool = False, whole: bool = False
) -> Any:
    """Return the first `layers` of a pretrained encoder, or of one of our models' encoders.

    With `masked_lm` it has a language-model head, which starts at random where it has none unless it must be `whole`.
    """
    logging.set_verbosity_error()  # it would list every weight of the layers that we drop
    logging.disable_progress_bar()
    kind = AutoModelForMaskedLM if masked_lm else AutoModel
    folder = open_model(name) if is_own_model(name) else None
    try:
        config = AutoConfig.for_model(**folder.config.encoder) if folder else AutoConfig.from_pretrained(name)
        if layers is not None:
            _keep_layers(config, layers, name)
        _set_dropout(config, dropout)
        if folder:
            model = _with_random_weights(kind, config)
            load_weights(model.base_model, folder, "encoder.")
            is_whole = not masked_lm
        elif getattr(config, "block_widths", None):
            model = _with_random_weights(kind, config)
            has_head = _load_pruned(model, name)
            is_whole = has_head or not masked_lm
        else:
            model, report = kind.from_pretrained(name, config=config, dtype=torch.float32, output_loading_info=True)
            is_whole = not report["missing_keys"]
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ZarError(f"Cannot load the encoder {name}: {cause} Check its name or folder.") from error
    if whole and not is_whole:
        raise ZarError(f"{name} has no trained masked-LM head. Name a masked LM, such as FacebookAI/xlm-roberta-base.")
    return _without_pooler(model)


def _keep_layers(config: Any, layers: int, name: str) -> None:
    if layers > config.num_hidden_layers:
        raise ZarError(f"{name} has {config.num_hidden_layers} layers. Set encoder.layers to at most that.")
    config.num_hidden_layers = layers
    if getattr(config, "layer_types", None):
        config.layer_types = config.layer_types[:layers]


def _set_dropout(config: Any, dropout: float) -> None:
    if hasattr(config, "hidden_dropout_prob"):
        config.hidden_dropout_prob = dropout
    # Dropping attention weights costs much time, and hidden dropout regularises enough.
    if hasattr(config, "attention_probs_dropout_prob"):
        config.attention_probs_dropout_prob = 0.0


def _with_random_weights(kind: Any, config: Any) -> Any:
    return narrow(_without_pooler(kind.from_config(config)))


def _load_pruned(model: Any, name: str) -> bool:
    """Load what was pretrained from a pruned model, which transformers cannot. Say whether it has a head."""
    stored = load_file(cached_file(name, SAFE_WEIGHTS_NAME))
    stored = {key.removeprefix(f"{model.base_model_prefix}."): tensor for key, tensor in stored.items()}
    model.load_state_dict(stored, strict=False)
    report = model.base_model.load_state_dict(stored, strict=False)
    if report.missing_keys:
        raise ValueError(f"it lacks {report.missing_keys[0]}.")
    return bool(report.unexpected_keys)


def load_weights(module: nn.Module, folder: ModelFolder, prefix: str = "") -> None:
    """Give a module the weights that a model folder holds under a prefix, in float32."""
    module.load_state_dict({name: torch.from_numpy(folder.floats(prefix + name)) for name in module.state_dict()})


def keep_tokens(encoder: Any, kept: np.ndarray, padding: int) -> None:
    """Keep only some rows of an encoder's word embeddings."""
    rows = encoder.get_input_embeddings().weight.detach()[kept]
    encoder.set_input_embeddings(nn.Embedding.from_pretrained(rows, freeze=False))
    encoder.config.vocab_size = len(kept)
    encoder.config.pad_token_id = padding


def freeze_layers(encoder: Any, layers: int) -> None:
    """Keep the lowest layers, if any, and all the embeddings under them, from learning."""
    count = encoder.config.num_hidden_layers
    if layers > count:
        raise ZarError(f"The encoder has {count} layers. Set encoder.frozen_layers to at most that.")
    if layers:
        stack = next(part for part in encoder.modules() if isinstance(part, nn.ModuleList) and len(part) == count)
        encoder.embeddings.requires_grad_(False)
        stack[:layers].requires_grad_(False)


def keep_positions(encoder: Any, window: int) -> None:
    """Drop the position embeddings that a window never reaches, from an encoder of BERT's own kind."""
    if encoder.config.model_type == "bert":
        rows = encoder.embeddings.position_embeddings.weight.detach()[:window]
        encoder.embeddings.position_embeddings = nn.Embedding.from_pretrained(rows)
        encoder.config.max_position_embeddings = window


def has_plain_attention(encoder: Any) -> bool:
    """Say whether an encoder's attention is the usual one over the whole window, which we can exchange."""
    return encoder.config.model_type in ("bert", "roberta", "xlm-roberta", "electra")


def first_position(encoder: Any) -> int:
    """Return the position id of the first token: RoBERTa's family counts from its padding id."""
    padding = getattr(encoder.embeddings, "padding_idx", None)
    return 0 if padding is None else padding + 1


def visible_tokens(tokens: Tensor, lengths: Tensor) -> Tensor:
    """Return the attention mask of a padded batch."""
    return torch.arange(tokens.shape[1], device=tokens.device) < lengths[:, None]


def longest_input(encoder: Any) -> int | None:
    """Return how many tokens an encoder has positions for, or None if there is no limit."""
    positions = getattr(encoder.config, "max_position_embeddings", None)
    return None if positions is None else positions - first_position(encoder)


def check_window(encoder: Any, name: str, window: int) -> None:
    """Refuse a window that is longer than the encoder's positions."""
    limit = longest_input(encoder)
    if limit is not None and window > limit:
        raise ZarError(f"{name} reads {limit} tokens, not {window}. Lower encoder.window, or --max-length in mining.")


def logits_at(model: Any, tokens: Tensor, visible: Tensor, chosen: Tensor) -> Tensor:
    """Return a masked LM's logits for the `chosen` tokens, without paying for the vocabulary at all the others."""
    with model.get_output_embeddings().register_forward_pre_hook(lambda _, inputs: inputs[0][chosen]):
        logits = model(input_ids=tokens, attention_mask=visible).logits
    return logits if logits.ndim == 2 else logits[chosen]  # some heads do not call that module


def on_device(model: Any, device: str) -> Any:
    """Move a model to a device that a user named."""
    with using_device(device):
        if torch.device(device).type == "cuda":
            avoid_cudnn_attention()
        return model.to(device)


def avoid_cudnn_attention() -> None:
    """Keep this process from cuDNN's attention, which builds a slow plan for every new shape of batch."""
    torch.backends.cuda.enable_cudnn_sdp(False)


def run_in_bf16(encoder: Any) -> None:
    """Make an encoder hold its weights and its states in bfloat16, and still hand float32 to the layers above."""

    def widen(_: nn.Module, inputs: Any, output: Any) -> None:
        output.last_hidden_state = output.last_hidden_state.float()

    for weight in encoder.parameters():  # buffers, such as rotary frequencies, need their precision
        weight.data = weight.data.bfloat16()
    encoder.register_forward_hook(widen)


def build_encoder(settings: dict[str, Any]) -> nn.Module:
    """Return an encoder with random weights, from what `describe_encoder` gave."""
    return _with_random_weights(AutoModel, AutoConfig.for_model(**settings))


def describe_encoder(encoder: Any) -> dict[str, Any]:
    """Return an encoder's configuration as JSON values, without the place that it was loaded from."""
    return {key: value for key, value in encoder.config.to_diff_dict().items() if not key.startswith("_")}


def _without_pooler(model: Any) -> Any:
    if hasattr(model.base_model, "pooler"):
        model.base_model.pooler = None
    return model

#!/usr/bin/env python3
"""Record what transformers and timm compute for tiny models, in tests/pretrained/recorded.jsonl.

A record has the config, the keys and shapes that the maker saves, and a digest of the result. The tests write the
checkpoint itself from those.
"""

from __future__ import annotations

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
import transformers
from noise import digest, input_values, weight_values
from safetensors.torch import load_file, save_file
from timm.models._hub import save_for_hf

RECORD = Path(__file__).parents[2] / "tests/pretrained/recorded.jsonl"
Json = dict[str, Any]
FIELDS = {"features": "last_hidden_state", "pooled": "pooler_output", "logits": "logits"}

STACK = {"hidden_size": 12, "num_hidden_layers": 2, "num_attention_heads": 3, "intermediate_size": 20}
RESNET = {"model_type": "resnet", "embedding_size": 4, "hidden_sizes": [8, 12], "depths": [1, 2], "num_labels": 3}
VIT = STACK | {"model_type": "vit", "image_size": [8, 12], "patch_size": 4, "num_hidden_layers": 1}
BERT = STACK | {"model_type": "bert", "vocab_size": 9, "max_position_embeddings": 8, "num_hidden_layers": 1}
GPT2 = {"model_type": "gpt2", "vocab_size": 9, "n_positions": 8, "n_embd": 12, "n_layer": 2, "n_head": 3}
LLAMA = STACK | {"model_type": "llama", "vocab_size": 9}
LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
SHALLOW_LLAMA = LLAMA | {"num_hidden_layers": 1}
SHALLOW_GPT2 = GPT2 | {"n_layer": 1}
GPT2_ALIASES = {"hidden_size": 8, "num_attention_heads": 2, "num_hidden_layers": 1, "max_position_embeddings": 7}
# Other families' settings, which a Llama does not read.
UNREAD = {"add_cross_attention": True, "sliding_window": 2, "partial_rotary_factor": 0.5, "n_head": 2}
IMAGE, PATCHES, TOKENS = (2, 3, 19, 16), (2, 3, 8, 12), (2, 7)

# The class that saves it, its config, and the input's shape.
MODELS: list[tuple[str, Json, tuple[int, ...]]] = [
    ("ResNetForImageClassification", RESNET | {"hidden_act": "silu", "downsample_in_bottleneck": True}, IMAGE),
    ("ResNetModel", RESNET | {"layer_type": "basic", "downsample_in_first_stage": True}, IMAGE),
    ("ViTForImageClassification", VIT | {"id2label": {"0": "a", "1": "b", "2": "c"}}, PATCHES),
    ("ViTModel", VIT | {"qkv_bias": False, "hidden_act": "quick_gelu", "layer_norm_eps": 0.01}, PATCHES),
    ("BertModel", BERT | {"num_hidden_layers": 2}, TOKENS),
    ("BertForMaskedLM", BERT | {"hidden_act": "gelu_new"}, TOKENS),
    ("BertForSequenceClassification", BERT, TOKENS),
    ("BertForTokenClassification", BERT | {"num_labels": 4}, TOKENS),
    ("GPT2LMHeadModel", GPT2, TOKENS),
    ("GPT2Model", GPT2 | {"n_inner": 10, "scale_attn_weights": False, "scale_attn_by_inverse_layer_idx": True}, TOKENS),
    ("LlamaForCausalLM", LLAMA | {"num_key_value_heads": 1, "tie_word_embeddings": True, "rope_theta": 50.0}, TOKENS),
    (
        "LlamaForCausalLM",
        LLAMA
        | {"head_dim": 16, "attention_bias": True, "rope_scaling": LLAMA3 | {"original_max_position_embeddings": 40}},
        TOKENS,
    ),
    (
        "LlamaModel",
        LLAMA | {"mlp_bias": True, "rope_parameters": {"rope_type": "linear", "factor": 3.0, "rope_theta": 20.0}},
        TOKENS,
    ),
    ("ResNetForImageClassification", RESNET | {"num_labels": 0, "depths": [1, 1], "is_causal": False}, IMAGE),
    ("ViTForImageClassification", VIT | {"id2label": {}, "patch_size": [4, 3], "hidden_act": "gelu_fast"}, PATCHES),
    ("ViTForMaskedImageModeling", VIT | {"patch_size": [4, 6], "is_causal": False, "encoder_stride": 2}, PATCHES),
    ("BertModel", BERT | {"is_causal": False, "hidden_act": "gelu_python"}, TOKENS),
    ("BertLMHeadModel", BERT | {"is_decoder": True, "hidden_act": "gelu_accurate"}, TOKENS),
    ("BertLMHeadModel", BERT | {"is_decoder": True, "is_causal": False, "tie_word_embeddings": False}, TOKENS),
    ("GPT2LMHeadModel", GPT2 | GPT2_ALIASES | {"activation_function": "gelu_python_tanh"}, TOKENS),
    ("GPT2Model", SHALLOW_GPT2 | {"is_causal": False}, TOKENS),
    ("GPT2ForSequenceClassification", SHALLOW_GPT2 | {"num_labels": 3}, TOKENS),
    ("GPT2ForTokenClassification", SHALLOW_GPT2 | {"num_labels": 3}, TOKENS),
    ("LlamaForSequenceClassification", SHALLOW_LLAMA | {"pad_token_id": 0, "tie_word_embeddings": True}, TOKENS),
    ("LlamaForTokenClassification", SHALLOW_LLAMA | {"num_labels": 3, "is_causal": False}, TOKENS),
    ("LlamaForTokenClassification", SHALLOW_LLAMA | UNREAD | {"token_classification_bias": False}, TOKENS),
    (
        "LlamaModel",
        SHALLOW_LLAMA
        | {"rope_scaling": LLAMA3 | {"original_max_position_embeddings": 400}, "original_max_position_embeddings": 8},
        TOKENS,
    ),
]

SMALL = {"layers": [1, 1, 1, 2], "channels": [4, 8, 8, 12], "num_classes": 3}
DEEP_STEM = {"stem_type": "deep_tiered", "stem_width": 8, "replace_stem_pool": True}
PHOTO = (2, 3, 83, 70)

# The architecture, its constructor's arguments, and the input's shape.
TIMM_MODELS: list[tuple[str, Json, tuple[int, ...]]] = [
    ("resnet18", {"num_classes": 3}, IMAGE),
    ("resnet18", SMALL | {"num_classes": 0, "in_chans": 1, "global_pool": "max"}, (2, 1, 83, 70)),
    ("resnet18", SMALL | {"num_classes": 0, "global_pool": "", "output_stride": 8, "down_kernel_size": 3}, PHOTO),
    ("resnet34", SMALL | {"global_pool": "avgmax", "act_layer": "silu", "block_reduce_first": 2}, PHOTO),
    ("resnet50", SMALL | DEEP_STEM | {"global_pool": "catavgmax", "output_stride": 16, "avg_down": True}, PHOTO),
    ("wide_resnet50_2", SMALL | {"global_pool": "fast", "cardinality": 2, "zero_init_last": False}, PHOTO),
]


def randomized(state: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    return {key: torch.tensor(weight_values(key, tuple(x.shape))).to(x.dtype) for key, x in state.items()}


def entry(config: Json, state: dict[str, torch.Tensor], shape: tuple[int, ...], results: dict[str, Any]) -> Json:
    outputs = {
        name: {
            "shape": list(y.shape),
            "values": digest(y.numpy()),
            "atol": float(f"{1e-4 * np.abs(y.numpy()).max():.2g}"),
        }
        for name, y in results.items()
    }
    return {
        "config": config,
        "input": shape,
        "outputs": outputs,
        "tensors": {k: list(x.shape) for k, x in state.items()},
    }


def record_transformers(class_name: str, config: Json, shape: tuple[int, ...], folder: Path) -> Json:
    maker = getattr(transformers, class_name)
    config = config | {"architectures": [class_name]}
    maker(maker.config_class.from_dict(json.loads(json.dumps(config)))).save_pretrained(folder)
    (folder / "config.json").write_text(json.dumps(config))
    state = randomized(load_file(folder / "model.safetensors"))
    save_file(state, folder / "model.safetensors")
    model = maker.from_pretrained(folder).double().eval()
    x = torch.tensor(input_values("x", shape, "int64" if shape == TOKENS else "float32"))
    x = x.long() if shape == TOKENS else x
    rows = [{**model.base_model(row), **model(row)} for row in x.split(1)]  # Some classifiers take only one.
    found = {name: torch.cat([row[field] for row in rows]) for name, field in FIELDS.items() if field in rows[0]}
    return entry(config, state, shape, found)


def record_timm(architecture: str, arguments: Json, shape: tuple[int, ...], folder: Path) -> Json:
    model: Any = timm.create_model(architecture, **arguments)
    state = randomized(model.state_dict())
    model.load_state_dict(state)
    save_for_hf(model, str(folder), safe_serialization=True)
    model = timm.create_model(f"local-dir:{folder}", pretrained=True).double().eval()
    x = torch.tensor(input_values("x", shape, "float32"))
    features = model.forward_features(x)
    results = {"features": features, "pooled": model.forward_head(features, pre_logits=True), "logits": model(x)}
    config = json.loads((folder / "config.json").read_text())
    for field in ("origin_url", "paper_ids"):
        config["pretrained_cfg"].pop(field, None)
    return entry(config, state, shape, results)


@torch.no_grad()
def main() -> None:
    entries = []
    for record, models in ((record_timm, TIMM_MODELS), (record_transformers, MODELS)):
        for name, config, shape in models:
            with tempfile.TemporaryDirectory() as folder:
                entries.append(record(name, config, shape, Path(folder)))
    RECORD.write_text("".join(json.dumps(case, separators=(",", ":")) + "\n" for case in entries))


if __name__ == "__main__":
    main()

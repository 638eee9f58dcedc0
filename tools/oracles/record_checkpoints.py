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
    found = {**model.base_model(x), **model(x)}
    return entry(config, state, shape, {name: found[field] for name, field in FIELDS.items() if field in found})


def record_timm() -> Json:
    config = {"architecture": "resnet18", "num_classes": 3, "pretrained_cfg": {"input_size": IMAGE[1:]}}
    model = timm.create_model("resnet18", num_classes=3)
    state = randomized(model.state_dict())
    model.load_state_dict(state)
    features = model.double().eval().forward_features(torch.tensor(input_values("x", IMAGE, "float32")))  # type: ignore[operator]
    results = {"features": features, "pooled": features.mean((2, 3)), "logits": model.forward_head(features)}  # type: ignore[operator]
    return entry(config, state, IMAGE, results)


@torch.no_grad()
def main() -> None:
    entries = [record_timm()]
    for model in MODELS:
        with tempfile.TemporaryDirectory() as folder:
            entries.append(record_transformers(*model, Path(folder)))
    RECORD.write_text("".join(json.dumps(case, separators=(",", ":")) + "\n" for case in entries))


if __name__ == "__main__":
    main()

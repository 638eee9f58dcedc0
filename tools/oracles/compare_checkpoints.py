#!/usr/bin/env python3
"""Compare netc with transformers and timm on six published models, through `pretrained` and as hand-ported scripts.

It downloads about 1.2 GB into the Hugging Face cache. Needs `pip install torch transformers timm`.
"""

from __future__ import annotations

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
import transformers
from huggingface_hub import hf_hub_download

PORTED = Path(__file__).parents[2] / "samples/ported"
TOLERANCE = 1e-4  # Of the largest value.

# The script in samples/ported, then the repository, the class that its maker loads it with, and the output to compare.
MODELS = {
    "resnet18": ("timm/resnet18.a1_in1k", "timm", "logits"),
    "resnet50": ("microsoft/resnet-50", "AutoModelForImageClassification", "logits"),
    "vit_base": ("google/vit-base-patch16-224", "AutoModelForImageClassification", "logits"),
    "minilm": ("sentence-transformers/all-MiniLM-L6-v2", "AutoModel", "pooled"),
    "distilgpt2": ("distilbert/distilgpt2", "AutoModelForCausalLM", "logits"),
    "smollm2": ("HuggingFaceTB/SmolLM2-135M-Instruct", "AutoModelForCausalLM", "logits"),
}


@torch.no_grad()
def makers_answer(repository: str, loader: str, output: str) -> tuple[np.ndarray, np.ndarray, int]:
    """An input, the result in float32, and the parameter count."""
    random = np.random.default_rng(0)
    is_image = loader in ("timm", "AutoModelForImageClassification")
    x = random.standard_normal((2, 3, 224, 224), np.float32) if is_image else random.integers(0, 20000, (2, 19))
    model: Any
    if loader == "timm":
        model = timm.create_model(f"hf-hub:{repository}", pretrained=True).eval()
        result = model(torch.tensor(x))
    else:
        model = getattr(transformers, loader).from_pretrained(repository, dtype=torch.float32).eval()
        result = model(torch.tensor(x))["pooler_output" if output == "pooled" else output]
    return x, result.numpy(), sum(parameter.numel() for parameter in model.parameters())


def netc_answer(netc: str, script: list[str], weights: list[str], x: np.ndarray) -> tuple[np.ndarray, int]:
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/x.npy", x)
        words = [*script, "--input", f"{folder}/x.npy"]
        summary = subprocess.check_output([netc, "summarize", *words, "--format", "json"])
        subprocess.check_output([netc, "run", *words, *weights, "--output", f"{folder}/y.npy"])
        return np.load(f"{folder}/y.npy"), json.loads(summary)["parameters"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("netc", nargs="?", default="build/netc")
    parser.add_argument("--only", nargs="+", choices=MODELS, default=MODELS)
    options = parser.parse_args()
    failed = False
    for name in options.only:
        repository, loader, output = MODELS[name]
        x, expected, parameters = makers_answer(repository, loader, output)
        rules = shlex.split((PORTED / f"{name}.rules").read_text())
        routes = {
            "pretrained": (["-e", f'pretrained("hf://{repository}", output="{output}")'], []),
            "script": (
                [f"{PORTED / name}.net"],
                ["--weights", hf_hub_download(repository, "model.safetensors"), *rules],
            ),
        }
        for route, (script, weights) in routes.items():
            result, count = netc_answer(options.netc, script, weights, x)
            error = np.abs(result - expected).max() / np.abs(expected).max()
            good = error <= TOLERANCE and count == parameters and result.shape == expected.shape
            failed |= not good
            verdict = "ok" if good else "FAILED"
            print(f"{name:11} {route:11} error {error:.1e}  parameters {count:,} of {parameters:,}  {verdict}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

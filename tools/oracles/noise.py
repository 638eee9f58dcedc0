"""Weights and inputs that follow from a label, so that a record need not hold them. tests/ops/noise.h has the same."""

from __future__ import annotations

import math

import numpy as np

Shape = tuple[int, ...]
VOCABULARY = 5  # Token ids are below this.
SAMPLES = 8


def noise(label: str, shape: Shape) -> np.ndarray:
    """Uniform on [-1, 1)."""
    seed = 0
    for byte in label.encode():
        seed = (seed * 1000003 + byte) % 2**64
    golden = np.uint64(0x9E3779B97F4A7C15)
    bits = (np.arange(math.prod(shape), dtype=np.uint64) + np.uint64(seed)) * golden
    bits = (bits ^ bits >> np.uint64(32)) * golden
    return np.asarray(((bits >> np.uint64(40)) / 2**23 - 1).reshape(shape))


def weight_values(label: str, shape: Shape) -> np.ndarray:
    """No weight keeps its fresh value, since a zero would hide the path that it multiplies."""
    values = noise(label, shape)
    if label.endswith("running_var"):
        return 1 + values / 2
    return values * 2 / math.sqrt(math.prod(shape[1:])) if len(shape) > 1 else values


def input_values(label: str, shape: Shape, dtype: str) -> np.ndarray:
    values = noise(label, shape)
    if dtype == "bool":
        return values > 0
    return np.floor((values + 1) / 2 * VOCABULARY) if dtype.startswith("int") else 2 * values


def digest(result: np.ndarray) -> list[float]:
    """What a record keeps of a result: evenly spaced elements, then the root mean square of all."""
    flat = result.ravel()
    picks = [flat[(2 * i + 1) * flat.size // (2 * SAMPLES)] for i in range(SAMPLES)]
    return [float(f"{value:.6g}") for value in [*picks, np.sqrt(np.mean(flat**2))]]

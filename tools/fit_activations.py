#!/usr/bin/env python3
"""Fit the polynomials of src/kernels/activations.h, and print their coefficients, lowest power first."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Curve = Callable[[Floats], Floats]


def fit(name: str, curve: Curve, weight: Curve, low: float, high: float, degree: int, pole: float = 0) -> None:
    """Minimise the largest weighted error, by Lawson's reweighted least squares. A pole adds a term c / (x + pole)."""
    x = low + (high - low) * (1 - np.cos(np.pi * (np.arange(4000) + 0.5) / 4000)) / 2
    terms = [x**power for power in range(degree + 1)] + ([1 / (x + pole)] if pole else [])
    basis = np.column_stack(terms) * weight(x)[:, None]
    target = curve(x) * weight(x)
    emphasis = np.ones_like(x)
    for _ in range(500):
        root = np.sqrt(emphasis)
        coefficients = np.linalg.lstsq(basis * root[:, None], target * root, rcond=None)[0]
        error = np.abs(basis @ coefficients - target)
        emphasis = emphasis * error / (emphasis @ error) + 1e-30
    print(f"{name}: error {error.max():.1e}\n   ", ", ".join(f"{np.float32(c):.9g}F" for c in coefficients))


def normal_tail(a: Floats) -> Floats:
    return np.array([math.erfc(value / math.sqrt(2)) / 2 for value in a])


def main() -> None:
    fit("(2^f - 1) / f", lambda f: np.expm1(f * math.log(2)) / f, np.ones_like, -0.5, 0.5, 4)
    fit("the same, near 0", lambda f: np.expm1(f * math.log(2)) / f, lambda f: np.abs(f) / 2**f, -0.125, 0.125, 2)
    fit("log(1 + t) / t", lambda t: np.log1p(t) / t, lambda t: t / np.log1p(t), 0, 1, 2, pole=1.332)
    # GELU multiplies the tail by a, and needs it to a relative error only where it is not negligible.
    fit("log2(normal tail)", lambda a: np.log2(normal_tail(a)), lambda a: normal_tail(a) * (1 + a) + 1e-5, 0, 6, 7)
    fit("sin(r) / r, in r^2", lambda s: np.sin(np.sqrt(s)) / np.sqrt(s), np.ones_like, 0, (math.pi / 2) ** 2 * 1.01, 4)


if __name__ == "__main__":
    main()

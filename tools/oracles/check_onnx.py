#!/usr/bin/env python3
"""Export networks to ONNX, pass each through ONNX's checker, and compare ONNX Runtime's results with netc's.

The networks are the samples, and the float32 ones of tests/ops/recorded.jsonl, which cover every operator. Every weight
is random, and each file is run at two batch sizes. Needs `pip install onnx onnxruntime safetensors`.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from safetensors.numpy import load_file, save_file

ROOT = Path(__file__).parents[2]
TOLERANCE = 2e-4  # Of the largest value. Each side may be 1e-4 from the truth.


def networks() -> Iterator[list[str]]:
    """The arguments that name each one."""
    for sample in sorted((ROOT / "samples").glob("*.net")):
        yield [str(sample)]
    for line in (ROOT / "tests/ops/recorded.jsonl").read_text().splitlines():
        case = json.loads(line)
        if "error" not in case and "float16" not in line:
            inputs = [f"--input={name}=B,{str(shape)[1:-1]}:{dtype}" for name, (shape, dtype) in case["inputs"].items()]
            outputs = [f"--output={name}=B,{str(shape)[1:-1]}" for name, shape in case["outputs"].items()]
            yield ["-e", case["script"], *inputs, *outputs]


def check(netc: Path, network: list[str], folder: Path) -> None:
    def call(command: str, *options: str) -> None:
        done = subprocess.run(
            [netc, command, *network, *options], cwd=folder, capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise RuntimeError(done.stderr)

    random = np.random.default_rng(0)
    call("init", "--seed=0", "--output=w.safetensors")
    weights = load_file(folder / "w.safetensors")
    for value in weights.values():
        if value.dtype == np.float32 and not value.any():  # Zeros would hide whole branches.
            value += random.uniform(-0.1, 0.1, value.shape)
    save_file(weights, folder / "w.safetensors")
    call("export", "--weights=w.safetensors", "--output=m.onnx")
    onnx.checker.check_model(folder / "m.onnx", full_check=True)
    session = onnxruntime.InferenceSession(folder / "m.onnx")

    for batch in (2, 5):
        inputs = {}
        for port in session.get_inputs():
            shape, dtype = (batch, *port.shape[1:]), port.type.removeprefix("tensor(").removesuffix(")")
            is_float = dtype == "float"
            inputs[port.name] = (
                random.standard_normal(shape, np.float32) if is_float else random.integers(2, size=shape).astype(dtype)
            )
        np.savez(folder / "x.npz", allow_pickle=False, **inputs)
        call("run", "--weights=w.safetensors", "--input=x.npz", "--output=y.npz")
        with np.load(folder / "y.npz") as ours:
            for expected, got in zip(ours.values(), session.run(None, inputs), strict=True):
                np.testing.assert_allclose(
                    got, expected, rtol=0, atol=TOLERANCE * max(np.abs(expected).max(), 0.01), strict=True
                )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("netc", type=Path)
    netc = parser.parse_args().netc.resolve()
    passed = failed = 0
    for network in networks():
        with tempfile.TemporaryDirectory() as folder:
            try:
                check(netc, network, Path(folder))
                passed += 1
            except Exception as error:  # ONNX Runtime's errors share no narrower class.
                failed += 1
                print(f"FAIL {network}: {error}", flush=True)
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

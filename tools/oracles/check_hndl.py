#!/usr/bin/env python3
"""Export networks as HNDL, and check that HNDL builds each with netc's nodes and weights, and computes netc's results.

The networks are the samples, those of tests/ops/recorded.jsonl, and some that use what only netc's parser has.
Needs `pip install hndl==0.10.0 safetensors`.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import hndl.torch
import numpy as np
import torch
from safetensors.torch import load_file

ROOT = Path(__file__).parents[2]
TOLERANCE = 2e-4  # Of the largest value. Each side may be 1e-4 from the truth.
SPELLINGS = [
    "\ufeff  linear(3) /\r\n  / relu() / \\\r\n   tanh() /  # netc: --output B,3",
    "def f():\n for _ in range(2): return linear(4, name='a', init={'bias': 1.0})\nh = f()\n"
    "a, = chunk(1)\nlinear(a, 4, tie={'weight': 'h.weight'}, trainable=False)",
    "fi = linear(4)\n\ufb01 = tanh()\nadd(fi, \ufb01)",
    "\u03c0 = 3\nlinear(\u03c0)",
    "relu(" * 60 + "linear(2)" + ")" * 60,
    "".join(" " * depth + "for _ in range(1):\n" for depth in range(9)) + " " * 9 + "linear(2, name='a')",
]


def networks() -> Iterator[list[str]]:
    """The arguments that name each one."""
    for sample in sorted((ROOT / "samples").glob("*.net")):
        yield [str(sample)]
    for script in SPELLINGS:
        yield ["-e", script, "--input=B,4"]
    for line in (ROOT / "tests/ops/recorded.jsonl").read_text().splitlines():
        case = json.loads(line)
        if "error" not in case and "float16" not in line:
            inputs = [f"--input={name}=B,{str(shape)[1:-1]}:{dtype}" for name, (shape, dtype) in case["inputs"].items()]
            outputs = [f"--output={name}=B,{str(shape)[1:-1]}" for name, shape in case["outputs"].items()]
            yield ["-e", case["script"], *inputs, *outputs]


def check(netc: Path, network: list[str], folder: Path) -> None:
    def call(command: str, *options: str) -> str:
        done = subprocess.run(
            [netc, command, *network, *options], cwd=folder, capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout

    call("export", "--output=m.hndl")
    call("init", "--seed=0", "--output=w.safetensors")
    summary = json.loads(call("summarize", "--format=json"))
    model = hndl.torch.network_file(folder / "m.hndl", **json.loads((folder / "m.json").read_text()), device="cpu")
    if [node.id for node in model.plan.nodes] != [node["name"] for node in summary["nodes"]]:
        raise RuntimeError("the nodes' names differ")
    model.load_state_dict(load_file(folder / "w.safetensors"), strict=True)

    random = np.random.default_rng(0)
    inputs = {}
    for name, port in summary["inputs"].items():
        shape = (3, *port["shape"][1:])
        values = random.standard_normal(shape) if port["dtype"] == "float32" else random.integers(2, size=shape)
        inputs[name] = values.astype(port["dtype"])
    np.savez(folder / "x.npz", allow_pickle=False, **inputs)
    call("run", "--weights=w.safetensors", "--input=x.npz", "--output=y.npz")
    with torch.no_grad():
        results = model.eval()(**{name: torch.from_numpy(values) for name, values in inputs.items()})
    with np.load(folder / "y.npz") as ours:
        for name, got in (results if isinstance(results, dict) else {ours.files[0]: results}).items():
            allowed = TOLERANCE * max(np.abs(ours[name]).max(), 0.01)
            np.testing.assert_allclose(got.numpy(), ours[name], rtol=0, atol=allowed, strict=True)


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
            except (AssertionError, RuntimeError, ValueError) as error:
                failed += 1
                print(f"FAIL {network}: {error}", flush=True)
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

#!/usr/bin/env python3
"""Compare netc with HNDL on random networks, valid and invalid. Needs `pip install hndl==0.10.0 safetensors`."""

from __future__ import annotations

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from hndl_oracle import Network, Verdict, judge
from random_networks import random_network
from safetensors.torch import save_file


def summary_differences(summary: dict[str, Any], verdict: Verdict) -> Iterator[str]:
    weights = {key: list(tensor.shape) for key, tensor in verdict.weights.items()}
    if summary["weights"] != weights:
        yield f"the weights are {summary['weights']}, not {weights}"
    if summary["parameters"] != verdict.parameters:
        yield f"there are {summary['parameters']} parameters, not {verdict.parameters}"
    for ours, theirs in zip(summary["nodes"], verdict.plan.nodes, strict=True):
        shapes = {port: tuple(value["shape"]) for port, value in (ours["inputs"] | ours["outputs"]).items()}
        if shapes != {**theirs.input_shapes, **theirs.output_shapes}:
            yield f"{theirs.id} has {shapes}, not {theirs.input_shapes} -> {theirs.output_shapes}"
        for name, value in theirs.args.items():
            if ours["args"].get(name) != json.loads(json.dumps(value)):
                yield f"{name} of {theirs.id} is {ours['args'].get(name)}, not {value}"


def result_differences(command: list[str], verdict: Verdict, folder: Path) -> Iterator[str]:
    if verdict.weights:
        save_file(verdict.weights, folder / "weights.safetensors")
        command += ["--weights", str(folder / "weights.safetensors")]
    for name, tensor in verdict.inputs.items():
        np.save(folder / f"{name}.npy", tensor.double().numpy())
        command += ["--input", f"{name}={folder / name}.npy"]
    for name in verdict.outputs:
        command += ["--output", f"{name}={folder / name}.npy"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        yield f"run exits with {done.returncode}: {done.stderr}"
        return
    for name, exact in verdict.outputs.items():
        result = np.load(folder / f"{name}.npy").astype(np.float64)
        if not np.allclose(result, exact, rtol=0, atol=verdict.tolerances[name], equal_nan=True):
            yield f"{name} is off by {np.abs(result - exact).max():.3g}, beyond {verdict.tolerances[name]:.3g}"


def differences(options: argparse.Namespace, network: Network, verdict: Verdict, folder: Path) -> Iterator[str]:
    words = ["-e", network.script, *network.flags()]
    done = subprocess.run([options.netc, "summarize", *words, "--format", "json"], capture_output=True, text=True)
    if done.returncode not in (0, 1):
        yield f"summarize exits with {done.returncode}: {done.stdout}{done.stderr}"
        return
    summary = json.loads(done.stdout)
    errors = [(error["code"], error["line"]) for error in summary["diagnostics"]]
    if verdict.error:
        if not any(code == verdict.error and verdict.line in (None, line) for code, line in errors):
            yield f"the errors are {errors}, not {verdict.error} on line {verdict.line}"
    elif verdict.outputs and errors:
        yield f"it is refused: {summary['diagnostics'][0]['message']}"
    elif verdict.outputs:
        yield from summary_differences(summary, verdict)
        yield from result_differences([options.netc, "run", *words, *shlex.split(options.run)], verdict, folder)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("netc", nargs="?", default="build/netc")
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0, help="of the first network")
    parser.add_argument(
        "--run", default="", metavar="FLAGS", help="more options for netc run, as in --run='--isa avx2'"
    )
    options = parser.parse_args()
    tally: Counter[str] = Counter()
    for seed in range(options.seed, options.seed + options.count):
        network = random_network(seed)
        verdict = judge(network)
        tally["valid" if verdict.outputs else "invalid" if verdict.error else "undefined in HNDL"] += 1
        with tempfile.TemporaryDirectory() as folder:
            found = list(differences(options, network, verdict, Path(folder)))
        if found:
            tally["different"] += 1
            print(
                f"seed {seed}: {'; '.join(found)}\n  {shlex.join(['-e', network.script, *network.flags()])}", flush=True
            )
    print(", ".join(f"{tally[kind]} {kind}" for kind in ("valid", "invalid", "undefined in HNDL", "different")))
    return 1 if tally["different"] else 0


if __name__ == "__main__":
    sys.exit(main())

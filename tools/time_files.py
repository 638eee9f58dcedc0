#!/usr/bin/env python3
"""Time whole processes that load a file, run a layer and save the result: netc beside the same job in Python.

Python uses NumPy alone, except for a PyTorch file. Both sides get one thread, and the files are in the page cache.
Needs `pip install numpy safetensors torch`, and 2 GB in the temporary folder.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file

Arrays = dict[str, np.ndarray]
LAYERS = 8
SIZES = {"small": 64, "500 MB": 3953}  # The width of a layer. An input file has as many values as the weights.


def save_shards(arrays: Arrays, path: str) -> None:
    shards = {key: f"{index}.safetensors" for index, key in enumerate(arrays)}
    for key, shard in shards.items():
        save_file({key: arrays[key]}, shard)
    Path(path).write_text(json.dumps({"weight_map": shards}))


@dataclass
class Format:
    name: str
    path: str
    save: Callable[[Arrays, str], None]
    load: str  # Python that leaves the weights in `w`, or the input in `x`.


def save_npz(arrays: Arrays, path: str) -> None:
    np.savez(path, allow_pickle=False, **arrays)


def save_compressed(arrays: Arrays, path: str) -> None:
    np.savez_compressed(path, allow_pickle=False, **arrays)


SAFETENSORS = "from safetensors.numpy import load_file"
SHARDS = "w = {k: load_file(f)[k] for k, f in json.load(open(path))['weight_map'].items()}"
FORMATS = [
    Format("input .npy", "x.npy", lambda a, p: np.save(p, a["x"]), "x = np.load(path)"),
    Format(
        "input .npy, Fortran order", "x.npy", lambda a, p: np.save(p, np.asfortranarray(a["x"])), "x = np.load(path)"
    ),
    Format("input .npz", "x.npz", save_npz, "x = np.load(path)['x']"),
    Format("input .npz, compressed", "x.npz", save_compressed, "x = np.load(path)['x']"),
    Format("weights .safetensors", "w.safetensors", save_file, f"{SAFETENSORS}; w = load_file(path)"),
    Format("weights in shards", "w.safetensors.index.json", save_shards, f"import json; {SAFETENSORS}; {SHARDS}"),
    Format("weights .npz", "w.npz", save_npz, "w = np.load(path)"),
    Format("weights .npz, compressed", "w.npz", save_compressed, "w = np.load(path)"),
    Format(
        "weights .pt",
        "w.pt",
        lambda a, p: torch.save({key: torch.from_numpy(value) for key, value in a.items()}, p),
        "import torch; w = {k: v.numpy() for k, v in torch.load(path).items()}",
    ),
]


def milliseconds(command: list[str], repeats: int) -> float:
    """The least CPU time of several runs, the kernel's share included. A busy machine hardly moves it."""
    times = []
    for _ in range(repeats):
        _, status, used = os.wait4(os.posix_spawn(command[0], command, {**os.environ, "OMP_NUM_THREADS": "1"}), 0)
        if status:
            raise RuntimeError(f"{command[0]} failed")
        times.append(used.ru_utime + used.ru_stime)
    return 1e3 * min(times)


def race(netc: str, kind: Format, width: int, repeats: int) -> tuple[float, float]:
    random = np.random.default_rng(0)
    is_input = kind.name.startswith("input")
    x = random.standard_normal((LAYERS * width * width // 64, 64) if is_input else (4, width), np.float32)
    shapes = [(10, 64)] if is_input else [(width, width)] * LAYERS
    weights = {
        f"{i}.weight": random.standard_normal(shape, np.float32) / shape[1] ** 0.5 for i, shape in enumerate(shapes)
    }
    if is_input:
        save_npz(weights, "w.npz")
        options, other = [kind.path, "--weights", "w.npz"], "w = np.load('w.npz')"
    else:
        np.save("x.npy", x)
        options, other = ["x.npy", "--weights", kind.path], "x = np.load('x.npy')"
    kind.save({"x": x} if is_input else weights, kind.path)

    script = " / ".join(f"linear({shape[0]}, bias=False)" for shape in shapes)
    python = f"import numpy as np; path = {kind.path!r}; {kind.load}; {other}\n"
    python += f"for i in range({len(shapes)}): x = x @ w[f'{{i}}.weight'].T\nnp.save('theirs.npy', x)"
    ours = milliseconds([netc, "run", "-e", script, *options, "--output", "ours.npy", "--threads", "1"], repeats)
    theirs = milliseconds([sys.executable, "-c", python], repeats)
    np.testing.assert_allclose(np.load("ours.npy"), np.load("theirs.npy"), atol=1e-3)
    return ours, theirs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("netc", type=Path)
    parser.add_argument("--only", default="", help="formats whose name holds this text")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    netc, home, slower = str(args.netc.resolve()), Path.cwd(), False
    print("| file | size | netc, ms | Python, ms | ratio |\n| --- | --- | ---: | ---: | ---: |")
    for kind in (kind for kind in FORMATS if args.only in kind.name):
        for size, width in SIZES.items():
            with tempfile.TemporaryDirectory() as folder:
                os.chdir(folder)
                ours, theirs = race(netc, kind, width, args.repeats)
                os.chdir(home)
            slower |= ours > theirs
            print(f"| {kind.name} | {size} | {ours:,.1f} | {theirs:,.0f} | {theirs / ours:.1f} |", flush=True)
    return 1 if slower else 0


if __name__ == "__main__":
    sys.exit(main())

#!/usr/bin/env python3
"""Time whole processes that read a file, run linear layers and write the result: netc beside the same job in Python.

It prints the table of docs/files.md. Both sides get one thread, and the files are in the page cache.
Needs `pip install numpy onnx safetensors torch`, and 4 GB in the temporary folder.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import torch
from safetensors.numpy import load_file, save_file

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Size:
    """A stack of linear layers without bias, and its batch."""

    name: str
    rows: int
    inputs: int
    outputs: int
    layers: int = 1


SMALL = Size("small", rows=4, inputs=64, outputs=64, layers=8)
LARGE_INPUT = Size("500 MB", rows=1_953_125, inputs=64, outputs=10)
LARGE_OUTPUT = Size("500 MB", rows=1_953_125, inputs=10, outputs=64)
LARGE_WEIGHTS = Size("500 MB", rows=4, inputs=3953, outputs=3953, layers=8)
MANY = Size("10,000 tensors", rows=4, inputs=12, outputs=12, layers=10_000)


@cache
def draw(size: Size) -> tuple[np.ndarray, Arrays]:
    random = np.random.default_rng(0)
    weights = {}
    for layer in range(size.layers):
        weight = random.standard_normal((size.outputs, size.inputs), np.float32) / size.inputs**0.5
        # Orthogonal, so that thousands of layers neither vanish nor overflow.
        weights[f"{layer}.weight"] = np.linalg.qr(weight)[0] if size is MANY else weight
    return random.standard_normal((size.rows, size.inputs), np.float32), weights


def save_shards(path: str, weights: Arrays) -> None:
    shards = {key: f"{index % 8}.safetensors" for index, key in enumerate(weights)}
    for shard in set(shards.values()):
        save_file({key: value for key, value in weights.items() if shards[key] == shard}, shard)
    Path(path).write_text(json.dumps({"weight_map": shards}))


def save_npz(path: str, arrays: Arrays) -> None:
    np.savez(path, allow_pickle=False, **arrays)


def save_compressed(path: str, arrays: Arrays) -> None:
    np.savez_compressed(path, allow_pickle=False, **arrays)


def as_torch(weights: Arrays) -> dict[str, torch.Tensor]:
    return {key: torch.from_numpy(value) for key, value in weights.items()}


@dataclass
class Job:
    """By default, x.npy and w.safetensors to y.npy. Python's `x` and `w` are what it reads, and `ys` every layer's."""

    name: str
    sizes: list[Size]
    input: str = "x.npy"
    save_input: Callable[[str, np.ndarray], None] = np.save
    read_input: str = "np.load('x.npy').astype(np.float32, copy=False)"
    piped: bool = False
    weights: str = "w.safetensors"
    save_weights: Callable[[str, Arrays], None] = lambda path, weights: save_file(weights, path)
    read_weights: str = "load_file('w.safetensors')"
    option: str = "--output"
    output: str = "y.npy"
    write: str = "np.save('y.npy', ys[-1])"
    imports: str = "json"
    exports: bool = False


def input_job(name: str, convert: Callable[[np.ndarray], np.ndarray]) -> Job:
    return Job(f"input .npy{name}", [SMALL, LARGE_INPUT], save_input=lambda path, x: np.save(path, convert(x)))


def npz_input_job(name: str, save: Callable[[str, Arrays], None]) -> Job:
    return Job(name, [SMALL, LARGE_INPUT], "x.npz", lambda path, x: save(path, {"x": x}), "np.load('x.npz')['x']")


def weights_job(name: str, path: str, save: Callable[[str, Arrays], None], read: str, imports: str = "json") -> Job:
    sizes = [SMALL, LARGE_WEIGHTS, MANY]
    return Job(f"weights {name}", sizes, weights=path, save_weights=save, read_weights=read, imports=imports)


READ_SHARDS = """{k: v for f in set(json.load(open('w.json'))['weight_map'].values())
                       for k, v in load_file(f).items()}"""
WRITE_ONNX = """from onnx import helper as h, numpy_helper
nodes = [h.make_node('Gemm', [f'x{i}', f'{i}.weight'], [f'x{i + 1}'], transB=1) for i in range(len(w))]
x, y = ([h.make_tensor_value_info(f'x{i}', 1, None)] for i in (0, len(w)))
tensors = [numpy_helper.from_array(v, k) for k, v in w.items()]
onnx.save(h.make_model(h.make_graph(nodes, 'network', x, y, tensors)), 'y.onnx')"""
JOBS = [
    input_job("", np.asarray),
    input_job(", Fortran order", np.asfortranarray),
    input_job(", big-endian", lambda x: x.astype(">f4")),
    input_job(", float64", lambda x: x.astype(np.float64)),
    input_job(", float16", lambda x: x.astype(np.float16)),
    input_job(", uint8", lambda x: np.abs(x).astype(np.uint8)),
    Job(
        "input .npy, piped", [SMALL, LARGE_INPUT], read_input="np.load(io.BytesIO(sys.stdin.buffer.read()))", piped=True
    ),
    npz_input_job("input .npz", save_npz),
    npz_input_job("input .npz, compressed", save_compressed),
    Job("output .npy", [SMALL, LARGE_OUTPUT]),
    Job("output .npz", [SMALL, LARGE_OUTPUT], output="y.npz", write="np.savez('y.npz', output=ys[-1])"),
    Job(
        "`--dump`",
        [SMALL, LARGE_OUTPUT, MANY],
        option="--dump",
        output="y.npz",
        write="np.savez('y.npz', **{f'n{i}': y for i, y in enumerate(ys)})",
    ),
    weights_job(".safetensors", "w.safetensors", lambda path, w: save_file(w, path), "load_file('w.safetensors')"),
    weights_job("in shards", "w.json", save_shards, READ_SHARDS),
    weights_job(".npz", "w.npz", save_npz, "np.load('w.npz')"),
    weights_job(".npz, compressed", "w.npz", save_compressed, "np.load('w.npz')"),
    weights_job(
        ".pt",
        "w.pt",
        lambda path, w: torch.save(as_torch(w), path),
        "{k: v.numpy() for k, v in torch.load('w.pt').items()}",
        "torch",
    ),
    Job(
        "`export` .safetensors",
        [SMALL, LARGE_WEIGHTS, MANY],
        output="y.safetensors",
        write="save_file({f'nodes.n_n{k}': v for k, v in w.items()}, 'y.safetensors')",
        exports=True,
    ),
    Job(
        "`export` .onnx", [SMALL, LARGE_WEIGHTS, MANY], output="y.onnx", write=WRITE_ONNX, imports="onnx", exports=True
    ),
]


def python_command(job: Job) -> list[str]:
    """The program prints the CPU time that it spent between its imports and its exit."""
    run = f"x, ys = {job.read_input}, []\nfor i in range(len(w)): ys.append(x := x @ w[f'{{i}}.weight'].T)"
    lines = [
        f"import io, sys, time, zipfile, numpy as np, {job.imports}",
        "from safetensors.numpy import load_file, save_file",
        "start = time.process_time()",
        f"w = {job.read_weights}",
        "" if job.exports else run,
        job.write,
        "print(time.process_time() - start)",
    ]
    return [sys.executable, "-c", "\n".join(lines)]


def netc_command(netc: Path, job: Job, size: Size) -> list[str]:
    script = f"for _ in range({size.layers}):\n    linear({size.outputs}, bias=False)"
    run = ["run", "--input", "-" if job.piped else job.input, "--threads", "1"]
    command = ["export", "--input", f"B,{size.inputs}"] if job.exports else run
    return [str(netc), *command, "-e", script, "--weights", job.weights, job.option, job.output]


def measure(command: list[str], job: Job) -> tuple[float, bytes]:
    """Seconds of CPU time, the kernel's share included, and what was printed."""
    Path(job.output).unlink(missing_ok=True)
    feed = ["cat", job.input] if job.piped else ["true"]
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}
    with (
        subprocess.Popen(feed, stdout=subprocess.PIPE) as feeder,
        subprocess.Popen(command, stdin=feeder.stdout, stdout=subprocess.PIPE, env=environment) as process,
    ):
        printed = process.stdout.read() if process.stdout else b""
        _, status, used = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command[0]} failed on {job.name}")
    return used.ru_utime + used.ru_stime, printed


def written(path: str) -> list[np.ndarray]:
    if path.endswith(".onnx"):
        tensors = {t.name.removeprefix("nodes.n_n"): t for t in onnx.load(path).graph.initializer}
        return [onnx.numpy_helper.to_array(tensors[key]) for key in sorted(tensors) if key.endswith("weight")]
    if path.endswith(".npy"):
        return [np.load(path)]
    arrays = np.load(path) if path.endswith(".npz") else load_file(path)
    return [arrays[key] for key in sorted(arrays)]


def race(netc: Path, job: Job, size: Size, repeats: int) -> list[float]:
    """The least milliseconds of netc, of Python, and of Python without its start-up and imports."""
    x, weights = draw(size)
    job.save_input(job.input, x)
    job.save_weights(job.weights, weights)
    ours = min(measure(netc_command(netc, job, size), job)[0] for _ in range(repeats))
    results = written(job.output)
    theirs = [measure(python_command(job), job) for _ in range(repeats)]
    for result, expected in zip(results, written(job.output), strict=True):
        if not np.abs(result - expected).max() < 1e-2:
            raise RuntimeError(f"the results of {job.name} differ")
    whole = min(seconds for seconds, _ in theirs)
    return [1e3 * ours, 1e3 * whole, 1e3 * min(float(printed) for _, printed in theirs)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("netc", type=Path)
    parser.add_argument("--only", default="", help="the jobs whose name holds this text")
    parser.add_argument("--repeats", type=int, default=2)
    args = parser.parse_args()
    netc, slower = args.netc.resolve(), False
    print(f"| file | {SMALL.name} | {LARGE_INPUT.name} | {MANY.name} |\n| --- | ---: | ---: | ---: |")
    for job in (job for job in JOBS if args.only in job.name):
        cells = ["", "", ""]
        for column, size in enumerate(job.sizes):
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                times = race(netc, job, size, args.repeats)
            slower |= times[0] > times[1]
            cells[column] = "{} / {} ({})".format(*(f"{ms:.1f}" if ms < 10 else f"{ms:,.0f}" for ms in times))
        print(f"| {job.name} | {' | '.join(cells)} |", flush=True)
    return 1 if slower else 0


if __name__ == "__main__":
    sys.exit(main())

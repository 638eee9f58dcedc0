#!/usr/bin/env python3
"""Export networks to ONNX, pass each through ONNX's checker, and compare ONNX Runtime's results with netc's.

The networks are the samples, the float32 ones of tests/ops/recorded.jsonl, which cover every operator, the models of
tests/pretrained/recorded.jsonl, and DYNAMIC. Recorded networks are also tried with a name for every size. A size that
stays dynamic is run at unrelated values, wherever netc takes them. Every weight is random.
Needs `pip install onnx onnxruntime safetensors`.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from safetensors.numpy import load_file, save_file

ROOT = Path(__file__).parents[2]
TOLERANCE = 2e-4  # Of the largest value. Each side may be 1e-4 from the truth.
VALUES = [1, 2, 3, 4, 5, 6, 7, 8, 11, 12, 13, 16, 19, 24, 27, 32, 41, 48, 64]
DRAWS = 8

# Scripts and inputs whose sizes must all stay dynamic. Each is exported with every size at 16.
DYNAMIC = [
    ("embedding(9, 16) / pos_embed(16) / cls_token() / transformer_block(2) / pool_tokens('last')", "B,T"),
    ("transformer_block(4, kv_heads=2, causal=True, rope=True, window_size=20, logit_softcap=5)", "B,T,16"),
    ("attention(2, window_size=3) / rope(2, rope_scaling='yarn', rope_scale=4) / pool_tokens('max')", "B,T,16"),
    ("rope(2, rope_scaling='llama3', rope_scale=8) / latent_attention(2, 4, qk_rope_head_dim=4)", "B,T,16"),
    ("a, b = joint_attention(x, c, 2)\ncross_attention(a, b, 2) / moe(3, 8)", "x=B,T,8 c=B,S,8"),
    ("mamba2(heads=2, head_dim=8, d_state=4) / gated_delta_attention(2)", "B,T,8"),
    ("conv1d(4, 2, stride=3, causal=True) / conv1d(4, 3, stride=2, padding=1) / snake(4) / group_norm(2)", "B,2,T"),
    ("pad(2, 1, mode='reflect') / conv1d(4, 3, dilation=2) / deconv1d(3, 4, stride=3, causal=True)", "B,2,T"),
    ("a, b = chunk(2, dim=2)\nc, d = split(concat(b, a, axis=2), 3, dim=2)\nconcat(d, c, axis=2)", "B,2,T"),
    ("reshape(16, -1) / softmax() / flatten()", "B,T,4"),
    ("where(cast(x, 'bool'), x, constant(value=2))", "B,T,4"),
    ("matmul(softmax(matmul(x, transpose(x, 1, 2))), x)", "B,T,4"),
    ("h = conv(4, policy='same3')\nmax_pool(2) / resblock(4, stride=2) / upsample(4)\nconcat(h, relu())", "B,2,H,W"),
    ("avg_pool(3, stride=2, padding=1) / upsample(3, mode='bilinear') / adaptive_avg_pool((3, 5))", "B,2,H,W"),
    ("conv(8, kernel_size=3) / spatial_attention(2) / pixel_shuffle(2) / deconv(2, policy='up2') / grn()", "B,2,H,W"),
    ("patch_embed(8, 4) / cls_token() / pos_embed(300) / transformer_block(2)", "B,2,H,W"),
]


@dataclass
class Case:
    arguments: list[str]
    sizes: dict[str, int] = field(default_factory=dict)
    must_stay_dynamic: bool = False
    config: dict[str, Any] | None = None  # Of the checkpoint in the working directory.


def recorded_cases() -> Iterator[Case]:
    for line in (ROOT / "tests/ops/recorded.jsonl").read_text().splitlines():
        case = json.loads(line)
        if "error" in case or "float16" in line:
            continue
        inputs = [f"--input={name}=B,{str(shape)[1:-1]}:{dtype}" for name, (shape, dtype) in case["inputs"].items()]
        outputs = [f"--output={name}=B,{str(shape)[1:-1]}" for name, shape in case["outputs"].items()]
        yield Case(["-e", case["script"], *inputs, *outputs])
        letters: dict[tuple[int, int], str] = {}  # Inputs share one where they have the same extent on an axis.
        inputs = []
        for name, (shape, dtype) in case["inputs"].items():
            names = [letters.setdefault(place, chr(ord("C") + len(letters))) for place in enumerate(shape)]
            inputs.append(f"--input={name}=B,{','.join(names)}:{dtype}")
        sizes = {letter: extent for (_, extent), letter in letters.items()}
        yield Case(["-e", case["script"], *inputs, *(f"--output={name}" for name in case["outputs"])], sizes)


def pretrained_cases() -> Iterator[Case]:
    for line in (ROOT / "tests/pretrained/recorded.jsonl").read_text().splitlines():
        case = json.loads(line)
        shape, config = case["input"], case["config"]
        port = "B,T" if len(shape) == 2 else f"B,{shape[1]},H,W"
        sizes = {"T": shape[1]} if len(shape) == 2 else {"H": shape[2], "W": shape[3]}
        for output in case["outputs"]:
            arguments = ["-e", f"pretrained('.', output='{output}')", f"--input={port}"]
            yield Case(arguments, sizes, must_stay_dynamic=config.get("model_type") != "vit", config=config)


def cases() -> Iterator[Case]:
    for sample in sorted((ROOT / "samples").glob("*.net")):
        yield Case([str(sample)], {"T": 64} if "--size T" in sample.read_text() else {}, must_stay_dynamic=True)
    for script, inputs in DYNAMIC:
        sizes = {letter: 16 for letter in "HSTW" if letter in inputs}
        yield Case(["-e", script, *(f"--input={port}" for port in inputs.split())], sizes, must_stay_dynamic=True)
    yield from pretrained_cases()
    yield from recorded_cases()


def draw_inputs(session: Any, sizes: dict[str, int], random: np.random.Generator) -> dict[str, np.ndarray]:
    inputs = {}
    for port in session.get_inputs():
        shape = [sizes.get(extent, extent) for extent in port.shape]
        dtype = port.type.removeprefix("tensor(").removesuffix(")")
        is_float = dtype == "float"
        inputs[port.name] = (
            random.standard_normal(shape, np.float32) if is_float else random.integers(2, size=shape).astype(dtype)
        )
    return inputs


def check(netc: Path, case: Case, folder: Path) -> Counter[str]:
    def call(command: str, *options: str, must_succeed: bool = True) -> subprocess.CompletedProcess[str]:
        sizes = [f"--size={name}={size}" for name, size in case.sizes.items()]
        done = subprocess.run(
            [netc, command, *case.arguments, *sizes, *options], cwd=folder, capture_output=True, text=True, check=False
        )
        if done.returncode and (must_succeed or done.returncode != 1):
            raise RuntimeError(done.stderr or done.stdout)
        return done

    if case.config:
        (folder / "config.json").write_text(json.dumps(case.config))
    random = np.random.default_rng(0)
    if "E_AMBIGUOUS" in call("summarize", must_succeed=False).stderr:  # It needs its outputs' shapes.
        return Counter(skipped=1)
    call("init", "--seed=0", "--output=w.safetensors")
    weights = load_file(folder / "w.safetensors")
    for value in weights.values():
        if value.dtype == np.float32 and not value.any():  # Zeros would hide whole branches.
            value += np.random.default_rng(value.size).uniform(-0.1, 0.1, value.shape)  # Tied weights stay equal.
    save_file(weights, folder / "w.safetensors")
    fixed = json.loads(call("export", "--weights=w.safetensors", "--output=m.onnx", "--format=json").stdout)
    dynamic = [letter for letter in case.sizes if letter not in fixed["fixed_sizes"]]
    if case.must_stay_dynamic and fixed["fixed_sizes"]:
        raise RuntimeError(fixed["fixed_sizes"])
    onnx.checker.check_model(folder / "m.onnx", full_check=True)
    session = onnxruntime.InferenceSession(folder / "m.onnx")

    counts = Counter(passed=1, dynamic=bool(dynamic))
    trials = [case.sizes | {"B": 2}, case.sizes | {"B": 5}]
    for _ in range(10 * DRAWS if dynamic else 0):
        trials.append(case.sizes | {"B": 2} | {letter: int(random.choice(VALUES)) for letter in dynamic})
    for number, sizes in enumerate(trials):
        inputs = draw_inputs(session, sizes, random)
        np.savez(folder / "x.npz", allow_pickle=False, **inputs)
        if call("run", "-w", "w.safetensors", "-i", "x.npz", "-o", "y.npz", must_succeed=number < 2).returncode:
            continue
        with np.load(folder / "y.npz") as ours:
            for expected, got in zip(ours.values(), session.run(None, inputs), strict=True):
                allowed = TOLERANCE * max(np.abs(expected).max(), 0.01)
                np.testing.assert_allclose(got, expected, rtol=0, atol=allowed, strict=True, err_msg=str(sizes))
        counts["runs"] += 1
        if counts["runs"] == 2 + DRAWS:
            break
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("netc", type=Path)
    netc = parser.parse_args().netc.resolve()
    counts: Counter[str] = Counter()
    for case in cases():
        with tempfile.TemporaryDirectory() as folder:
            try:
                counts += check(netc, case, Path(folder))
            except Exception as error:  # ONNX Runtime's errors share no narrower class.
                counts["failed"] += 1
                print(f"FAIL {case}: {error}", flush=True)
    print(f"{counts['passed']} passed, {counts['dynamic']} of them with dynamic sizes, in {counts['runs']} runs")
    print(f"{counts['skipped']} skipped, {counts['failed']} failed")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())

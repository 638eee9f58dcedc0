#!/usr/bin/env python3
"""Record HNDL's answers in tests/ops/recorded.jsonl, so that the tests cover every operator without Python.

It keeps a random network only if that is the first with some operator, rank, argument, choice or error.
"""

from __future__ import annotations

import dataclasses
import json
from pathlib import Path
from typing import Any

from hndl_oracle import Network, Verdict, judge
from noise import Shape, digest
from random_networks import OPERATORS, random_network

RECORD = Path(__file__).parents[2] / "tests/ops/recorded.jsonl"
DRAWS = 5000
# Scripts that the draws are unlikely to reach, with their input and output shapes.
CHOSEN: list[tuple[str, Shape, Shape]] = [
    ("resblock(6, groups='depthwise')", (4, 5, 5), (6, 5, 5)),
    ("pad(2, 1, 0, 3); conv(4, kernel_size=3, stride=2, padding=1)", (3, 6, 5), (4, 5, 4)),
    ("pad(0, 0, 1, 1, 1, 0); conv(4, kernel_size=3)", (3, 6, 5), (4, 6, 3)),
    ("pad(4, 0); conv1d(3, 2, causal=True)", (2, 7), (3, 11)),
    ("pad(1, 1, 2, 0); conv1d(3, 2, channels_last=True)", (7, 2), (8, 3)),
    ("pad(1, 1, value=0.5); conv1d(3, 2)", (2, 7), (3, 8)),
    ("pad(1, 1, 1, 1); deconv(2, policy='up2')", (3, 3, 4), (2, 10, 12)),
    ("linear(concat(x, tanh(x), axis=0), 4); a, b = chunk(2, dim=0); sub(a, b)", (5,), (4,)),
    ("linear(); reshape(4); upsample(); deconv(policy='up2'); pixel_shuffle(2)", (5,), (2, 16, 24)),
    ("_, gate = adaln_zero(linear(), flatten(x)); identity(gate)", (3, 5), (3, 4)),
    ("snake(5)", (3, 5), (3, 5)),
    ("attention(2, relative_position_bias=True, rope=True, spatial_shape=(2, 3), causal=True)", (6, 8), (6, 8)),
    ("rope(2, rope_scaling='yarn', rope_scale=4, spatial_shape=(5, 8), theta=30)", (40, 32), (40, 32)),
    ("rope(1, rope_scaling='llama3', rope_scale=0.01)", (40, 32), (40, 32)),
]


def features(network: Network, verdict: Verdict) -> set[tuple[Any, ...]]:
    if verdict.error:
        return {(network.script.split(" = ")[1].split("(")[0], verdict.error)}
    if not verdict.outputs:
        return set()
    node = verdict.plan.nodes[0]
    op = next(op for op in OPERATORS.values() if node.op.startswith(f"{op.identity}@"))
    found: set[tuple[Any, ...]] = {(op.alias, len(next(iter(node.input_shapes.values()))))}
    for name, value in node.args.items():
        if node.provenance[name] == "inferred":
            found.add((op.alias, name, "inferred"))
        elif value != op.args[name].default:
            found.add((op.alias, name, value if isinstance(value, str) else "changed"))
    return found | {(op.category, network.dtype), (op.alias, node.source.get("policy"))}


def entry(network: Network, verdict: Verdict) -> dict[str, Any]:
    case: dict[str, Any] = dataclasses.asdict(network)
    if verdict.error:
        return case | {"error": verdict.error}
    [(name, result)] = verdict.outputs.items()
    tolerance = float(f"{verdict.tolerances[name]:.2g}")
    return case | {
        "tensors": len(verdict.weights),
        "parameters": verdict.parameters,
        "values": digest(result),
        "atol": tolerance,
    }


def main() -> None:
    networks = [Network(f"{script}\ny = identity()", {"x": (x, "float32")}, {"y": y}) for script, x, y in CHOSEN]
    entries = [entry(network, judge(network)) for network in networks]
    seen: set[tuple[Any, ...]] = set()
    for seed in range(DRAWS):
        network = random_network(seed, longest=1)
        verdict = judge(network)
        if not features(network, verdict) <= seen:
            seen |= features(network, verdict)
            entries.append(entry(network, verdict))
    RECORD.write_text("".join(json.dumps(case, separators=(",", ":")) + "\n" for case in entries))


if __name__ == "__main__":
    main()

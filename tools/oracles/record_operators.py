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
from noise import digest
from random_networks import OPERATORS, random_network

RECORD = Path(__file__).parents[2] / "tests/ops/recorded.jsonl"
DRAWS = 5000
# Networks on which netc once differed, or that the draws are unlikely to reach.
CHOSEN: list[Network] = []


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
    entries = [entry(network, judge(network)) for network in CHOSEN]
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

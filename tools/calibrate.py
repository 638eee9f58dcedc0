#!/usr/bin/env python3
"""Measures the rates of src/engine/machine.h on this processor: tools/calibrate.py build/netc [--isa NAME]

Run it on an idle machine, and copy what it prints into src/engine/machine.cpp. Each rate comes from the profile of a
network whose time is nearly all of one kind.
"""

import argparse
import json
import subprocess
from typing import Any

LANES = {"avx512": 16, "avx2": 8, "neon": 4, "baseline": 4}
TILE_SUMS = {16: 24, 8: 12, 4: 8}  # The vectors in one tile of the microkernel.


def bench(netc: str, isa: str | None, script: str, shape: str) -> dict[str, Any]:
    command = [netc, "bench", "-e", script, "--input", shape, "--seed", "0", "--threads", "1", "--seconds", "0.5"]
    command += ["--profile", "--format", "json", *(["--isa", isa] if isa else [])]
    result: dict[str, Any] = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("netc")
    parser.add_argument("--isa")
    args = parser.parse_args()
    isa = bench(args.netc, args.isa, "relu()", "1,1")["isa"]
    plain = isa.removesuffix("-zen")
    lanes = LANES[plain]

    def microseconds(script: str, shape: str, kernels: str = plain) -> float:
        return float(bench(args.netc, kernels, script, shape)["min_us"])

    # Two products differ only in their depth. The difference is pure multiply-adds, two vectors in a cycle.
    rows, outputs = 96, 4 * lanes
    shallow, deep = (microseconds(f"linear({outputs})", f"1,{rows},{depth}") for depth in (32, 96))
    vectors = rows * outputs / lanes
    cycles_per_us = vectors * (96 - 32) / 2 / (deep - shallow)
    tiles = vectors / TILE_SUMS[lanes]
    rates = {"tile_cycles": (shallow * cycles_per_us - vectors * 32 / 2) / tiles - TILE_SUMS[lanes]}

    steps = bench(args.netc, plain, "for _ in range(50):\n    group_norm(2)", f"1,4,{lanes}")
    rates["step_cycles"] = steps["min_us"] * cycles_per_us / len(steps["profile"])
    rates["transpose_cycles"] = microseconds("transpose(1, 2)", "1,112,144") * cycles_per_us / (112 * 144 / lanes)
    for name, layers in (("last_level_floats_per_cycle", 2), ("memory_floats_per_cycle", 64)):
        time = microseconds(f"for _ in range({layers}):\n    linear(1024)", "1,1024")
        rates[name] = layers * 1024 * 1024 / (time * cycles_per_us)
    if isa != plain:
        product = ("linear(1536)", "240,768")
        rates["inner_product_pace"] = microseconds(*product, kernels=isa) / microseconds(*product)

    print(f"{isa}, at {cycles_per_us / 1000:.2f} cycles a nanosecond")
    for name, rate in rates.items():
        print(f"  .{name} = {rate:.3g},")


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Time netc beside PyTorch, ONNX Runtime and OpenVINO, and print a Markdown table. See docs/performance.md."""

from __future__ import annotations

import argparse
import re
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from contestants import PEERS, TOLERANCES, Network, time_peer

ROUNDS = 3


def rows(suite: Path, only: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """A table has a `script`, perhaps a `dtype`, and either one `input` shape or a `small` and a `large` one."""
    for name, fields in tomllib.loads(suite.read_text()).items():
        for size in ("input", "small", "large"):
            label = name if size == "input" else f"{name} ({size})"
            if size in fields and re.search(only, label):
                dtype = fields.get("dtype", "float32")
                yield label, {"script": fields["script"], "shape": fields[size], "dtype": dtype}


def race(args: argparse.Namespace, net: Network) -> dict[str, float]:
    """Each contestant's best round. They take turns, so that a noisy moment falls on them all."""
    timers: dict[str, Callable[[], float]] = {"netc": partial(net.time_netc, args.threads, args.seconds, args.isa)}
    for name in args.peers:
        try:
            run = PEERS[name](net, args.threads)
            net.require_right(name, run())
            timers[name] = partial(time_peer, run, args.seconds)
        except Exception as error:  # A peer that cannot run a network sits it out.
            print(f"{name}: {str(error).splitlines()[0]}", file=sys.stderr)
    best = dict.fromkeys(timers, float("inf"))
    for _ in range(ROUNDS):
        for name, timer in timers.items():
            time.sleep(0.05 if args.threads > 1 else 0)  # The last contestant's threads may still be spinning.
            best[name] = min(best[name], timer())
    return best


def draw(ratios: dict[str, float], path: Path) -> None:
    from matplotlib import pyplot

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "netc", "font.family": "sans-serif"})
    names = sorted(ratios, key=ratios.__getitem__)
    figure, axes = pyplot.subplots(figsize=(7, 0.25 * len(names) + 0.8), layout="constrained")
    axes.bar_label(axes.barh(names, [ratios[name] for name in names], color="#3b6ea5"), fmt="%.2f", padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel("the fastest peer's time over netc's")
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(x=0.08, y=0.01)
    figure.savefig(path, metadata={"Date": None})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("netc", type=Path)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--only", default="", metavar="REGEX")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--dtype", choices=TOLERANCES, default="float32", help="ONNX Runtime stays in float32")
    parser.add_argument("--isa", help="for netc alone")
    parser.add_argument("--seconds", type=float, default=0.2, help="for each contestant in each round")
    parser.add_argument("--whole-calls", action="store_true", help="do not spare the peers the cost of a Python call")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg")
    args = parser.parse_args()

    def measure(**fields: Any) -> tuple[dict[str, float], int]:
        with tempfile.TemporaryDirectory() as folder:
            net = Network(args.netc.resolve(), Path(folder), precision=args.dtype, **fields)
            return race(args, net), net.macs

    call_cost = {} if args.whole_calls else measure(script="relu()", shape=[1, 1], dtype="float32")[0] | {"netc": 0}
    columns = [*args.peers, "netc"]
    print("| network |", " | ".join(f"{name}, µs" for name in columns), "| ratio | netc, GFLOP/s |")
    print("| --- |" + " ---: |" * (len(columns) + 2))
    ratios = {}
    for label, fields in rows(args.suite, args.only):
        best, macs = measure(**fields)
        if len(best) == 1:
            continue
        times = {name: max(value - call_cost.get(name, 0), 0.01) for name, value in best.items()}
        ratios[label] = min(value for name, value in times.items() if name != "netc") / times["netc"]
        cells = [f"{times[name]:,.1f}" if name in times else "" for name in columns]
        rate = f"{2e-3 * macs / times['netc']:,.0f}" if macs else ""
        print(f"| {label} |", " | ".join(cells), f"| {ratios[label]:.2f} | {rate} |", flush=True)
    worst = min(ratios, key=ratios.__getitem__)
    print(f"\nGeometric mean {geometric_mean(ratios.values()):.2f}; worst {ratios[worst]:.2f}, {worst}.")
    if args.chart:
        draw(ratios, args.chart)
    return int(ratios[worst] < 1)


if __name__ == "__main__":
    sys.exit(main())

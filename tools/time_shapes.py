#!/usr/bin/env python3
"""Measure what serving many shapes costs the Python module: the figures in docs/python.md.

    PYTHONPATH=build/python tools/time_shapes.py lengths    # needs all-MiniLM-L6-v2 in the Hugging Face cache
    PYTHONPATH=build/python tools/time_shapes.py calls
"""

import argparse
import ctypes
import resource
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import netc

MINILM = 'pretrained("hf://sentence-transformers/all-MiniLM-L6-v2") / pool_tokens("mean")'
THREADS = 8


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


def allocated_megabytes() -> float:
    """What malloc has given out. Unlike the resident size, it does not count the gaps between blocks."""

    class Totals(ctypes.Structure):
        names = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
        _fields_ = [(name, ctypes.c_size_t) for name in names.split()]

    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = Totals
    totals = mallinfo2()
    return (totals.uordblks + totals.hblkhd) / 1e6


def milliseconds(network: netc.Network, x: np.ndarray) -> float:
    """Of this thread's own time, which other processes disturb less."""
    start = time.thread_time()
    network(x)
    return 1e3 * (time.thread_time() - start)


def lengths() -> None:
    """One MiniLM, on each length from 1 to 200 in a random order."""
    random = np.random.default_rng(0)
    before, start = resident_megabytes(), time.perf_counter()
    network = netc.from_text(MINILM, inputs="B,T", threads=1)
    print(f"loading: {1e3 * (time.perf_counter() - start):.0f} ms, {resident_megabytes() - before:.0f} MB")
    times = {}
    for length in random.permutation(200) + 1:
        ids = random.integers(1000, 2000, (1, length))
        times[length] = milliseconds(network, ids), min(milliseconds(network, ids) for _ in range(2))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    print(f"weights: {4e-6 * network.parameters:.0f} MB; the process: {before:.0f} MB before, {peak:.0f} MB at most")
    extra = [first - later for first, later in times.values()]
    print(f"a first call's extra time: {statistics.median(extra):.1f} ms by median, {max(extra):.1f} ms at most")
    for length, (first, later) in sorted(times.items()):
        if first > max(3 * later, later + 5):
            print(f"slow at {length} tokens: {first:.1f} ms, then {later:.1f} ms")


def calls() -> None:
    """A million calls from eight threads. One in a hundred is of any of far more shapes than there is room for."""
    network = netc.from_text("linear(16) / relu() / linear(4) / mean(1)", inputs="B,T,8", seed=0)
    values = np.ones(64 * 2000 * 8, np.float32)

    def serve(seed: int) -> None:
        random = np.random.default_rng(seed)
        for turn in range(100_000 // THREADS):
            batch, length = random.integers(1, (65, 2001) if turn % 100 == 0 else (33, 17))
            network(values[: batch * length * 8].reshape(batch, length, 8))

    with ThreadPoolExecutor(THREADS) as pool:
        for done in range(1, 11):
            list(pool.map(serve, range(done * THREADS, (done + 1) * THREADS)))
            memory = f"{resident_megabytes():.1f} MB resident, {allocated_megabytes():.1f} MB allocated"
            print(f"{done * 100_000:9,} calls: {memory}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["lengths", "calls"])
    {"lengths": lengths, "calls": calls}[parser.parse_args().what]()

#!/usr/bin/env python3
"""Time every command and format as a whole process, on 3, 4,000 and 40,000 nodes, and `check` beside HNDL's.

    tools/time_commands.py build/netc

Each figure is the least CPU time of several runs. The comparison needs the hndl package.
"""

import importlib.util
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

SIZES = (3, 4_000, 40_000)
COMMANDS = [
    "summarize m.net",
    "summarize m.net --costs",
    *(f"summarize m.net --format {form}" for form in ("json", "markdown", "mermaid", "svg")),
    "init m.net --seed 0 -o m.safetensors",
    *(f"check m.net --max-parameters 1G --format {form}" for form in ("text", "json", "github", "junit")),
    *(f"diff m.net edited.net --format {form}" for form in ("text", "json", "markdown")),
    "diff m.net unrelated.net",
    "bench m.net -i 4,8 --seconds 0 -o x.npy",
    "run m.net x.npy -o y.npy",
    "export m.net -o out.onnx",
    "export m.net -o out.safetensors",
]


def cpu_ms(command: list[str], runs: int) -> float:
    times = []
    for _ in range(runs):
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, used = os.wait4(process.pid, 0)
        if status != 0:
            sys.exit(f"{shlex.join(command)} failed")
        times.append(1e3 * (used.ru_utime + used.ru_stime))
    return min(times)


def residual_script(nodes: int, activation: str) -> str:
    return f"# netc: --input B,8\nh = x\nfor _ in range({nodes // 3}):\n    h = add(h, {activation}(linear(h, 8)))\n"


def time_commands(netc: str, nodes: int) -> list[float]:
    Path("m.net").write_text(residual_script(nodes, "tanh"))
    Path("edited.net").write_text(residual_script(nodes, "silu"))
    Path("unrelated.net").write_text(f"# netc: --input B,8\nfor _ in range({nodes}):\n    gelu()\n")
    Path("m.safetensors").unlink(missing_ok=True)
    return [cpu_ms([netc, *command.split()], 20 if nodes < 100 else 2) for command in COMMANDS]


def race_check(netc: str) -> None:
    os.mkdir("many")
    for index in range(1000):
        script = f"conv({8 + index % 50}, kernel_size=3)\nmax_pool(2)\nflatten()\nlinear(64)\ngelu()\nlinear()\n"
        Path(f"many/m{index}.hndl").write_text(script)
        shapes = {"input_shape": ["B", 3, 32, 32], "output_shape": ["B", 2 + index]}
        Path(f"many/m{index}.json").write_text(json.dumps(shapes))
    ours, theirs = cpu_ms([netc, "check", "many"], 5), cpu_ms([sys.executable, "-m", "hndl", "check", "many"], 1)
    print(f"\nOn 1,000 scripts, netc check takes {ours:.0f} ms and hndl check {theirs:,.0f} ms: {theirs / ours:.0f}x.")


def main() -> None:
    netc = os.path.abspath(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        columns = [time_commands(netc, nodes) for nodes in SIZES]
        print("| ms of CPU | " + " | ".join(f"{nodes:,} nodes" for nodes in SIZES) + " |\n| --- |" + " ---: |" * 3)
        for command, *times in zip(COMMANDS, *columns, strict=True):
            print(f"| `{command}` | " + " | ".join(f"{ms:.1f}" for ms in times) + " |")
        if importlib.util.find_spec("hndl"):
            race_check(netc)


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Check that `netc init` draws weights as HNDL does, and that PyTorch loads them and trains from them.

It tries each sample network, and one with every `init` scheme. Needs `pip install hndl==0.10.0 safetensors`.
"""

from __future__ import annotations

import json
import math
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import hndl.torch
import torch
from safetensors.torch import load_file

SAMPLES = Path(__file__).parents[2] / "samples"
STEPS = 8
SCHEMES = """# netc: --input B,6,64
linear(96, init={"weight": xavier_uniform(gain=2), "bias": 0.25})
linear(64, init={"weight": xavier_normal(), "bias": uniform(a=-1, b=3)})
linear(96, init={"weight": kaiming_uniform(a=0.2, mode="fan_out"), "bias": normal(mean=1, std=0.1)})
linear(64, init={"weight": kaiming_normal(nonlinearity="tanh")})
linear(96, init={"weight": truncated_normal(std=0.1, a=-0.05, b=0.3)})
linear(64, init={"weight": orthogonal(gain=0.5)})
linear(96, equalized=True)
linear(64, spectral_norm=True)
deconv1d(40, 3, groups=2, spectral_norm=True)
fourier_features(32, scale=0.5)
hopfield(48)
gated_delta_attention(2)
"""


def moment_differences(ours: dict[str, torch.Tensor], theirs: dict[str, torch.Tensor]) -> Iterator[str]:
    """Both are random draws, so means and deviations may differ by a few standard errors."""
    for key, expected in theirs.items():
        a, b = ours[key].double().flatten(), expected.double().flatten()
        is_constant = b.numel() > 1 and b.min() == b.max()
        if b.numel() < 16 and not is_constant:  # Too few values to judge by.
            continue
        allowed = 7 * b.std() / math.sqrt(b.numel()) + 1e-6
        if abs(a.mean() - b.mean()) > allowed or abs(a.std() - b.std()) > allowed:
            yield f"{key} has mean {a.mean():.3g} and deviation {a.std():.3g}, not {b.mean():.3g} and {b.std():.3g}"


def losses(model: Any, ports: dict[str, Any]) -> list[float]:
    """Of fitting one batch to its own first result, halved."""
    inputs = {
        name: torch.randint(5, (4, *port["shape"][1:]))
        if port["dtype"] == "int64"
        else torch.randn(4, *port["shape"][1:])
        for name, port in ports.items()
    }

    def result() -> torch.Tensor:
        y = model(**inputs)
        return next(iter(y.values())) if isinstance(y, dict) else y

    target = result().detach().flip(-1) / 2
    optimizer = torch.optim.Adam(model.parameters(), lr=3e-4)
    history = []
    for _ in range(STEPS):
        loss = torch.nn.functional.mse_loss(result(), target)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        history.append(loss.item())
    return history


def check(netc: str, script: Path, folder: Path) -> bool:
    summary = json.loads(subprocess.check_output([netc, "summarize", script, "--format", "json"]))
    subprocess.check_output([netc, "init", script, "--seed", "1", "--force", "-o", folder / "fresh.safetensors"])
    subprocess.check_output([netc, "export", script, "-o", folder / "m.hndl"])
    ports = json.loads((folder / "m.json").read_text())
    model = hndl.torch.network_file(folder / "m.hndl", **ports, device="cpu", initialization_seed=1)
    fresh = load_file(folder / "fresh.safetensors")
    problems = list(moment_differences(fresh, model.state_dict()))
    model.load_state_dict(fresh, strict=True)
    history = losses(model.train(), summary["inputs"])
    if not history[-1] < history[0]:
        problems.append("the loss does not fall")
    print(f"{script.name:26} loss {history[0]:.3g} -> {history[-1]:.3g}  {'; '.join(problems) or 'ok'}")
    return not problems


def main() -> int:
    netc = sys.argv[1] if len(sys.argv) > 1 else "build/netc"
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "schemes.net").write_text(SCHEMES)
        verdicts = [check(netc, script, folder) for script in [*sorted(SAMPLES.glob("*.net")), folder / "schemes.net"]]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())

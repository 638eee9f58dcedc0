"""One network with one set of weights and inputs, made ready for netc and for each peer at its best."""

from __future__ import annotations

import json
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any, TypeAlias

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import torch
from hndl.torch import network
from numpy.typing import NDArray
from safetensors.torch import save_file

Array = NDArray[Any]
Result: TypeAlias = Array | torch.Tensor
Run = Callable[[], Result]

# Of the largest value in PyTorch's float32 result.
TOLERANCES = {"float32": 1e-4, "float16": 1e-2, "bfloat16": 8e-2}


class Network:
    """Writes the script, its weights and an input of `dtype` into `folder`. `precision` is netc's --dtype."""

    def __init__(self, netc: Path, folder: Path, script: str, shape: list[int], dtype: str, precision: str) -> None:
        self.netc, self.folder, self.precision = netc, folder, precision
        random = np.random.default_rng(0)
        values = random.integers(0, 100, shape) if dtype == "int64" else random.standard_normal(shape)
        self.x = values.astype(dtype) if dtype == "int64" else self.rounded(torch.from_numpy(values)).numpy()
        np.save(folder / "x.npy", self.x)
        (folder / "model.net").write_text(script)
        summary = self.call("summarize")
        self.macs = summary["macs"] * shape[0]
        output = summary["outputs"]["output"]["shape"]
        self.ports: dict[str, Any] = {"input_shape": ("B", *shape[1:]), "output_shape": ("B", *output[1:])}
        self.script = script
        self.model = self.build("float32")
        for parameter in self.model.parameters():  # Some start at zero, and would hide a wrong result.
            parameter.data += torch.from_numpy(random.normal(0, 0.01, tuple(parameter.shape)).astype(np.float32))
        for value in self.model.state_dict().values():
            value.copy_(self.rounded(value))
        if state := {key: value.contiguous() for key, value in self.model.state_dict().items()}:
            save_file(state, folder / "model.safetensors")
        with torch.no_grad():
            self.expected = self.model(torch.from_numpy(self.x)).numpy()

    def rounded(self, values: torch.Tensor) -> torch.Tensor:
        return values.to(getattr(torch, self.precision)).float()

    def build(self, precision: str) -> Any:
        input_dtype = precision if self.x.dtype == np.float32 else str(self.x.dtype)
        return network(
            self.script, **self.ports, dtype=precision, input_dtype=input_dtype, device="cpu", initialization_seed=0
        ).eval()

    def call(self, command: str, *options: str) -> Any:
        words = [str(self.netc), command, "model.net", "--input", "x.npy", "--format=json", *options]
        words += ["--dtype", self.precision]
        return json.loads(subprocess.run(words, cwd=self.folder, stdout=subprocess.PIPE, check=True).stdout)

    def require_right(self, who: str, result: Result) -> None:
        result = result.float().numpy() if isinstance(result, torch.Tensor) else result
        error, largest = np.abs(result - self.expected).max(), np.abs(self.expected).max()
        if result.shape != self.expected.shape or not error <= TOLERANCES[self.precision] * largest:
            raise ValueError(f"{who} is {error:.1e} away from PyTorch, whose largest value is {largest:.1e}")

    def time_netc(self, threads: int, seconds: float, isa: str | None) -> float:
        options = [f"--threads={threads}", f"--seconds={seconds}", "--output=y.npy", *([f"--isa={isa}"] if isa else [])]
        microseconds = float(self.call("bench", *options)["median_us"])
        self.require_right("netc", np.load(self.folder / "y.npy"))
        return microseconds

    def onnx(self) -> Path:
        path = self.folder / "model.onnx"
        if not path.exists():
            torch.onnx.export(self.model, (torch.from_numpy(self.x),), path, external_data=False, verbose=False)
        return path


def time_peer(run: Run, seconds: float) -> float:
    """The median call, in microseconds."""
    run()
    marks = [time.perf_counter()]
    while len(marks) < 4 or marks[-1] - marks[0] < seconds:
        run()
        marks.append(time.perf_counter())
    return float(median(np.diff(marks))) * 1e6


def pytorch(net: Network, threads: int) -> Run:
    torch.set_num_threads(threads)
    dtype = getattr(torch, net.precision)
    model = net.build(net.precision)
    model.load_state_dict(net.model.state_dict())
    x = torch.from_numpy(net.x)
    x = x.to(dtype) if x.is_floating_point() else x

    @torch.no_grad()
    def run() -> Result:
        y: torch.Tensor = model(x).contiguous()
        # A view of the input is not yet a result in memory of its own.
        return y.clone() if y.untyped_storage().data_ptr() == x.data_ptr() else y

    return run


def onnxruntime(net: Network, threads: int) -> Run:
    import onnxruntime as ort

    settings = ort.SessionOptions()
    settings.intra_op_num_threads = threads
    session = ort.InferenceSession(net.onnx(), settings, providers=["CPUExecutionProvider"])
    y = np.empty_like(net.expected)
    ports = session.io_binding()
    ports.bind_cpu_input(session.get_inputs()[0].name, net.x)
    ports.bind_output(session.get_outputs()[0].name, "cpu", 0, y.dtype, y.shape, y.ctypes.data)

    def run() -> Array:
        session.run_with_iobinding(ports)
        return y

    return run


def openvino(net: Network, threads: int) -> Run:
    import openvino as ov

    precision = net.precision.replace("loat", "")
    hints = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": precision, "INFERENCE_NUM_THREADS": threads}
    request = ov.Core().compile_model(net.onnx(), "CPU", hints).create_infer_request()
    return lambda: request.infer([net.x], share_inputs=True, share_outputs=True)[0]


PEERS: dict[str, Callable[[Network, int], Run]] = {"pytorch": pytorch, "onnxruntime": onnxruntime, "openvino": openvino}

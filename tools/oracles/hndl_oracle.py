"""What HNDL makes of a network: its error, or its shapes, weights and results."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import hndl
import hndl.torch
import numpy as np
import torch
from noise import Shape, input_values, weight_values

BATCH = 3
TOLERANCES = {"float32": 1e-4, "float16": 4e-3, "bfloat16": 3e-2}  # Of the largest result.


@dataclass
class Network:
    """Its shapes leave out the batch."""

    script: str
    inputs: dict[str, tuple[Shape, str]]
    outputs: dict[str, Shape]
    dtype: str = "float32"

    def flags(self) -> list[str]:
        words = ["--dtype", self.dtype]
        for name, (shape, dtype) in self.inputs.items():
            words += ["--input", f"{name}={','.join(map(str, ('B', *shape)))}:{dtype}"]
        for name, shape in self.outputs.items():
            words += ["--output", f"{name}={','.join(map(str, ('B', *shape)))}"]
        return words

    def resolve(self) -> Any:
        return hndl.resolve(
            self.script,
            input_shape={name: ("B", *shape) for name, (shape, _) in self.inputs.items()},
            input_dtype={name: dtype for name, (_, dtype) in self.inputs.items()},
            output_shape={name: ("B", *shape) for name, shape in self.outputs.items()},
            dtype=self.dtype,
        )


@dataclass
class Verdict:
    """With neither an error nor outputs, HNDL crashed or has no defined result. Then netc must only not crash."""

    error: str | None = None
    line: int | None = None
    plan: Any = None
    parameters: int = 0
    weights: dict[str, torch.Tensor] = field(default_factory=dict)
    inputs: dict[str, torch.Tensor] = field(default_factory=dict)
    outputs: dict[str, np.ndarray] = field(default_factory=dict)
    tolerances: dict[str, float] = field(default_factory=dict)


def evaluate(plan: Any, model: Any, inputs: dict[str, torch.Tensor], dtype: torch.dtype) -> dict[str, np.ndarray]:
    """Node by node, because a whole HNDL model runs only in the dtype of its plan."""
    values = {f"input:{name}": tensor for name, tensor in inputs.items()}
    for node in plan.nodes:
        operands = [values[reference] for reference in node.inputs.values()]
        module = model.nodes[f"n_{node.id}"].to(dtype)
        operands = [x.to(dtype) if x.is_floating_point() else x for x in operands]
        if node.op == "moe@1" and (module.router(operands[0]).sort().values.diff() == 0).any():
            raise RuntimeError("torch.topk does not say which of equal scores it takes")
        results = module(*operands)
        for port, result in zip(node.outputs, results if isinstance(results, tuple) else [results], strict=True):
            if result.shape[1:] != node.output_shapes[port][1:]:
                raise RuntimeError("the result is not of the planned shape")
            values[f"node:{node.id}/{port}"] = result
    return {name: values[port["ref"]].double().numpy() for name, port in plan.named_outputs.items()}


@torch.no_grad()
def judge(network: Network) -> Verdict:
    try:
        plan = network.resolve()
        model = hndl.torch.build(plan, device="cpu").eval()
    except hndl.HNDLError as error:
        return Verdict(error=error.code, line=error.line)
    except (TypeError, ValueError, RuntimeError):
        return Verdict()
    verdict = Verdict(plan=plan, parameters=sum(p.numel() for p in model.parameters()))
    for key, tensor in model.state_dict().items():
        if network.dtype == "float32" or not key.endswith(".freqs"):  # In 16 bits, HNDL does not read that buffer.
            tensor.copy_(torch.tensor(weight_values(network.script + key, tuple(tensor.shape))))
    verdict.weights = {key: tensor.clone() for key, tensor in model.state_dict().items()}
    for name, (shape, dtype) in network.inputs.items():
        values = input_values(network.script + name, (BATCH, *shape), dtype)
        verdict.inputs[name] = torch.tensor(values).to(getattr(torch, dtype))
    try:
        single = evaluate(plan, model, verdict.inputs, torch.float32)
        verdict.outputs = evaluate(plan, model, verdict.inputs, torch.float64)
    except (ValueError, RuntimeError):
        return Verdict()
    for name, exact in verdict.outputs.items():
        # Where rounding is magnified, as by a norm of nearly equal values, PyTorch's own error shows by how much.
        rounding = np.abs(single[name] - exact).max()
        verdict.tolerances[name] = float(TOLERANCES[network.dtype] * np.abs(exact).max() + 20 * rounding + 1e-7)
    return verdict

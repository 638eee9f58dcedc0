"""Draws networks over HNDL's whole catalogue, from its own declarations of each operator's ports and arguments."""

from __future__ import annotations

import math
import random
from dataclasses import dataclass, field
from typing import Any

import hndl
from hndl_oracle import Network
from noise import VOCABULARY, Shape

OPERATORS = {op.alias: op for op in hndl.Registry.builtins().operators if op.alias != "pretrained"}
EXTENTS = [1, 2, 3, 4, 4, 5, 6, 6, 7, 8, 8, 9, 12, 12, 16, 17, 24, 32]
MAX_ELEMENTS = 6000
SMALL = [1, 1, 2, 2, 3, 4]
# Values that are likely to fit. Any other integer is drawn from EXTENTS.
CANDIDATES: dict[str, list[Any]] = {
    **dict.fromkeys(["heads", "stride", "dilation", "num_groups", "chunks", "top_k", "steps", "expand"], SMALL),
    **dict.fromkeys(["scale_factor", "upscale_factor", "patch_size", "reduction", "mlp_ratio", "d_conv"], SMALL),
    **dict.fromkeys(["padding", "output_padding", "kv_heads", "window_size", "conv_size"], [0, 1, 1, 2, 3]),
    **dict.fromkeys(["head_dim", "qk_rope_head_dim", "qk_nope_head_dim"], [0, 2, 3, 4, 4, 6, 8, 12]),
    **dict.fromkeys(["dim", "axis", "dim0", "dim1"], [-2, -1, 0, 1, 1, 2, 2, 3, 4]),
    **dict.fromkeys(["theta", "rope_theta", "max_period"], [3.0, 50.0, 500000.0]),
    **dict.fromkeys(["experts", "kernel_size", "spatial_shape", "bottleneck_ratio"], [1, 2, 3, 3, 4, 5]),
    "groups": [1, 2, 2, 3, 4, "depthwise"],
    "num_embeddings": [VOCABULARY, 11],
    "eps": [1e-3, 0.1],
    "softmax_scale": [0.1, 0.7],
}
WRONG = [-1, 0, 1.5, True, "x", (1, 2, 3), None]


@dataclass
class Tensor:
    name: str
    shape: Shape
    dtype: str


@dataclass
class Call:
    op: Any
    operands: list[str]
    arguments: dict[str, Any]
    results: list[str] = field(default_factory=list)

    def text(self) -> str:
        """Leading arguments go by position, as far as the operator allows."""
        words, by_name = list(self.operands), dict(self.arguments)
        if self.op.positional_rest and isinstance(by_name.get(self.op.positional_rest), tuple):
            words += map(repr, by_name.pop(self.op.positional_rest))
        for name in () if self.op.positional_rest else self.op.positional_names[:2]:
            if name not in by_name:
                break
            words.append(repr(by_name.pop(name)))
        words += [f"{name}={value!r}" for name, value in by_name.items()]
        targets = ", ".join(self.results) + ("," if self.op.alias == "chunk" else "")
        return f"{targets} = {self.op.alias}({', '.join(words)})\n"


class Drawer:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.dtype = self.random.choice(["float32"] * 12 + ["float16", "bfloat16"])
        self.inputs: list[Tensor] = []
        self.tensors: list[Tensor] = []
        self.calls: list[Call] = []

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def shape(self, rank: int) -> Shape:
        while math.prod(shape := tuple(self.random.choices(EXTENTS, k=rank - 1))) > MAX_ELEMENTS // 4:
            pass
        return shape

    def integers(self, op: Any, x: Tensor) -> tuple[int, ...]:
        if op.alias == "permute":
            return tuple(self.random.sample(range(1, len(x.shape) + 1), len(x.shape)))
        if op.alias == "pad":
            return tuple(self.random.choices(range(4), k=2 * self.random.randint(1, len(x.shape))))
        extents = self.random.choices([*SMALL, *x.shape], k=self.random.randint(1, 3))
        if op.alias == "reshape":
            extents.insert(self.random.randint(0, len(extents)), -1)
        return tuple(extents)

    def value(self, op: Any, name: str, arg: Any, x: Tensor) -> Any:
        if arg.choices:
            return self.random.choice(arg.choices)
        if arg.type is bool:
            return self.chance(0.5)
        if arg.type == "ints":
            return self.integers(op, x)
        if arg.type is float:
            return self.random.choice(CANDIDATES.get(name, [-0.5, 0.25, 0.5, 2, 3.5]))
        is_width = name == "dim" and op.alias in ("embedding", "patch_embed", "dy_tanh", "snake", "sinusoidal_embed")
        candidates = CANDIDATES[name] if name in CANDIDATES and not is_width else [*EXTENTS, *x.shape * 6]
        if arg.type == "pair" and self.chance(0.6):
            return tuple(self.random.choices(candidates, k=2))
        return self.random.choice(candidates)

    def arguments(self, op: Any, x: Tensor) -> dict[str, Any]:
        drawn = {}
        for name, arg in op.args.items():
            needed = arg.required or (arg.positional and (arg.inferable or arg.type == "ints"))
            if name != "input_count" and (needed or self.chance(0.15 if arg.inferable else 0.45)):
                drawn[name] = self.value(op, name, arg, x)
        if op.policies and self.chance(0.2):
            drawn["policy"] = self.random.choice(sorted(op.policies))
            drawn = {name: value for name, value in drawn.items() if name not in op.policies[drawn["policy"]].requires}
        return drawn

    def operand(self, port: Any, x: Tensor | None, number: int) -> Tensor:
        """An earlier tensor, or a new input that resembles `x`."""
        dtypes = {"compute": [self.dtype], "any": [self.dtype, "int64", "int32", "bool"]}.get(port.dtype, [port.dtype])
        earlier = [tensor for tensor in self.tensors if tensor.dtype in dtypes]
        if x and earlier and self.chance(0.3):
            return self.random.choice(earlier)
        shape = self.shape(self.random.choice([2, 3, 3, 4, 4, 5]))
        if x and self.chance(0.7):
            choices = [(extent, self.random.choice([1, 2, *x.shape, *EXTENTS[:8]])) for extent in x.shape]
            shape = tuple(other if self.chance(0.3) else same for same, other in choices)
        elif x and self.chance(0.6):
            shape = self.random.choice([x.shape[:1], (2 * x.shape[0],), (2 * x.shape[-1],), (*self.shape(3), 2)])
        return Tensor(f"in{len(self.calls)}_{number}", shape, self.random.choice(dtypes))

    def network(self, outputs: list[Tensor], ending: str = "") -> Network:
        script = "".join(call.text() for call in self.calls) + ending
        inputs = {tensor.name: (tensor.shape, tensor.dtype) for tensor in self.inputs}
        return Network(script, inputs, {tensor.name: tensor.shape for tensor in outputs}, self.dtype)

    def try_call(self, op: Any, keep_if_wrong: bool) -> bool:
        x = self.tensors[-1] if self.tensors else self.operand(op.inputs[0], None, 0)
        ports = [op.inputs[0]] * self.random.randint(2, 3) if op.variadic else op.inputs
        operands = [x] + [self.operand(port, x, number + 1) for number, port in enumerate(ports[1:])]
        if op.alias == "where":
            operands[1:] = [Tensor(f"in{len(self.calls)}_{number}", x.shape, self.dtype) for number in (1, 2)]
        arguments = self.arguments(op, x)
        count = {"chunk": arguments.get("chunks"), "adaln_zero": 1 + arguments.get("gate", True)}
        names = [f"t{len(self.calls)}_{number}" for number in range(count.get(op.alias) or len(op.outputs))]
        self.random.shuffle(names)
        known = len(self.inputs)
        self.inputs += [tensor for tensor in operands if tensor not in self.tensors]
        self.calls.append(Call(op, [tensor.name for tensor in operands], arguments, names))
        try:
            # HNDL needs an output shape, and a constant has one whatever it follows.
            plan = self.network([Tensor("end", (1,), "")], f"end = constant({max(names)}, 1)").resolve()
            shapes = [tuple(shape[1:]) for shape in plan.nodes[-2].output_shapes.values()]
            fits = max(map(math.prod, shapes)) <= MAX_ELEMENTS
        except (hndl.HNDLError, TypeError):
            shapes, fits = [x.shape] * len(names), keep_if_wrong
        if not fits:
            del self.inputs[known:], self.calls[-1]
            return False
        dtype = arguments.get("dtype", "compute").replace("compute", self.dtype)
        results = [Tensor(name, shape, dtype) for name, shape in zip(names, shapes, strict=True)]
        self.tensors += self.inputs[known:] + sorted(results, key=lambda tensor: tensor.name)
        return True

    def spoil(self, output: Tensor) -> None:
        call = self.random.choice(self.calls)
        if call.op.args and self.chance(0.6):
            call.arguments[self.random.choice(sorted(call.op.args))] = self.random.choice(WRONG)
        elif self.chance(0.7):
            axis = self.random.randrange(len(output.shape))
            output.shape = (*output.shape[:axis], output.shape[axis] + 1, *output.shape[axis + 1 :])
        else:
            output.shape = self.shape(self.random.randint(2, 5))

    def draw(self, first: str, length: int, wrong: bool) -> Network:
        """Up to `length` calls. If `wrong`, it is likely, though not certain, to have a mistake."""
        if self.dtype != "float32":
            length = 1  # The tolerance for 16 bits allows for few roundings.
        while not self.try_call(OPERATORS[first], keep_if_wrong=wrong and length == 1):
            pass
        for _ in range(3 * length):
            op = self.random.choice(list(OPERATORS.values()))
            if len(self.calls) < length - 1 and self.chance(0.15):
                op = OPERATORS[self.random.choice(["reshape", "constant"])]  # These can leave a whole shape open.
            if len(self.calls) < length:
                any(self.try_call(op, keep_if_wrong=False) for _ in range(6))
        openness = self.random.choice([0, 0.25, 0.8])  # How much is left to backward inference.
        for call in self.calls:
            for name in list(call.arguments):
                arg = call.op.args.get(name)
                if arg and (arg.inferable or name == "shape") and self.chance(openness):
                    del call.arguments[name]
        if wrong and (length > 1 or self.chance(0.3)):
            self.spoil(self.tensors[-1])
        return self.network(self.tensors[-1:])


def random_network(seed: int, longest: int = 5) -> Network:
    """Consecutive seeds start from each operator in turn. About a quarter of the networks have a mistake."""
    drawer = Drawer(seed)
    first = sorted(OPERATORS)[seed % len(OPERATORS)]
    return drawer.draw(first, drawer.random.randint(1, longest), drawer.chance(0.25))

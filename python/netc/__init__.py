"""Run neural networks that are written as short scripts.

network = netc.from_text("linear(16) / relu() / linear(4)", inputs="B,8", weights=module.state_dict())
scores = network(x)
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, TypedDict

from . import _netc
from ._netc import Network, Port, instruction_sets

if TYPE_CHECKING:
    from typing import Unpack

__all__ = ["Diagnostic", "Error", "Network", "Options", "Port", "from_text", "instruction_sets", "load"]
__version__: str = _netc.version()

_Path = str | bytes | os.PathLike
_Ports = str | Sequence[int | str] | Mapping[str, str | Sequence[int | str] | None]


class Diagnostic(TypedDict):
    """One fault. Lines and columns count from 1, and are None for a fault at no place in a script."""

    code: str
    message: str
    file: str | None
    line: int | None
    column: int | None


class Error(Exception):
    """A fault in a script, a file or a call, with the text that the command line would print.

    `diagnostics` lists the faults, and `code` is that of the first, such as "E_SYNTAX".
    """

    code: str
    diagnostics: list[Diagnostic]


class Options(TypedDict, total=False):
    """The keywords of `load` and `from_text`."""

    inputs: _Ports
    outputs: _Ports
    sizes: Mapping[str, int]
    weights: _Path | Mapping[str, object] | None
    rules: _Path | Sequence[tuple[str, str]]
    seed: int | None
    dtype: object
    threads: int
    isa: str | None
    batch: int


def load(path: _Path, **options: Unpack[Options]) -> Network:
    """Loads a script or a saved plan, and reads its weights. Their file may then be changed or removed.

    The keywords are the command line's options:

    inputs, outputs: "B,32", a list such as ["ids=B,T:int64", "mask=B,T"], or a dict such as {"x": "B,32"}.
        By default, the script's contract comment.
    sizes: values for named sizes, such as {"T": 128}, for `summary` and `macs`. A call may have any others.
    weights: a path, or a mapping of arrays or CPU tensors, which is copied. By default, the file beside the script.
    rules: a file of rules that rewrite the weights' keys, or pairs such as ("rename", "^encoder[.]=").
    seed: draws fresh weights, if there are no others.
    dtype: "float32", "float16" or "bfloat16".
    threads: how many share a call. By default, every core that the process may use.
    isa: one of `instruction_sets()`. By default, the best.
    batch: pins the plan of this batch for every call, which takes the least memory.
    """
    return _open(os.fsencode(path), False, **options)


def from_text(script: str, **options: Unpack[Options]) -> Network:
    """As `load`, for the text of a script."""
    return _open(script.encode(errors="surrogateescape"), True, **options)


def _open(
    script: bytes,
    is_text: bool,
    *,
    inputs: _Ports = (),
    outputs: _Ports = (),
    sizes: Mapping[str, int] | None = None,
    weights: _Path | Mapping[str, object] | None = None,
    rules: _Path | Sequence[tuple[str, str]] = (),
    seed: int | None = None,
    dtype: object = None,
    threads: int = 0,
    isa: str | None = None,
    batch: int = 0,
) -> Network:
    return _netc.open(
        script,
        is_text,
        inputs=_port_flags(inputs),
        outputs=_port_flags(outputs),
        sizes=[f"{letter}={size}" for letter, size in (sizes or {}).items()],
        weights=b"" if weights is None or isinstance(weights, Mapping) else os.fsencode(weights),
        tensors=dict(weights) if isinstance(weights, Mapping) else None,
        rules=[("rules", os.fsdecode(rules))] if isinstance(rules, str | bytes | os.PathLike) else rules or (),
        seed=seed,
        # NumPy's scalar types have a __name__, and PyTorch's types print as "torch.float16".
        dtype=str(getattr(dtype, "__name__", dtype or "")).removeprefix("torch."),
        threads=threads or 0,
        isa=isa or "",
        batch=batch or 0,
    )


def _port_flags(ports: _Ports | None) -> list[str]:
    """The values of `--input` or `--output`."""
    if isinstance(ports, str):
        return [ports]
    if isinstance(ports, Mapping):
        return [name if shape is None else f"{name}={_shape_flag(shape)}" for name, shape in ports.items()]
    if any(isinstance(item, int) for item in ports or ()):  # One shape, as HNDL writes it: ("B", 32).
        return [_shape_flag(ports or ())]
    return [str(port) for port in ports or ()]


def _shape_flag(shape: str | Sequence[int | str]) -> str:
    return shape if isinstance(shape, str) else ",".join(map(str, shape))

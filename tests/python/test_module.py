"""What is Python's own about the module. tests/library covers plans, and NETC names the command."""

import json
import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
import threading
import warnings
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

import netc

ROOT = Path(__file__).resolve().parents[2]
MLP = 'linear(16, name="a") / relu() / linear(4, name="b")'


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


WEIGHTS = {"a.weight": noise(16, 8), "a.bias": noise(16), "b.weight": noise(4, 16), "b.bias": noise(4)}


def mlp(x):
    hidden = (np.asarray(x, np.float64) @ WEIGHTS["a.weight"].T + WEIGHTS["a.bias"]).clip(0)
    return pytest.approx(hidden @ WEIGHTS["b.weight"].T + WEIGHTS["b.bias"], abs=1e-4)


def command(*arguments):
    return subprocess.run([os.environ["NETC"], *map(str, arguments)], capture_output=True, text=True)


class Tensor:
    """As much of a PyTorch parameter as the module sees."""

    def __init__(self, array, requires_grad=True, is_neg=False):
        self.array, self.requires_grad, self.is_neg = array, requires_grad, is_neg

    def detach(self):
        return Tensor(self.array, False, self.is_neg)

    def resolve_neg(self):
        return Tensor(-self.array, self.requires_grad) if self.is_neg else self

    def __dlpack__(self, **options):
        if self.requires_grad:
            raise BufferError("detach it first")
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __array__(self, dtype=None, copy=None):
        if self.requires_grad:
            raise RuntimeError("detach it first")
        return self.array


@pytest.mark.parametrize("batch", [1, 5, 449])
def test_the_command_line_gives_the_same_bytes(tmp_path, batch):
    script, images = ROOT / "samples" / "digits.net", np.load(ROOT / "samples" / "digits-images.npy")[:batch]
    np.save(tmp_path / "x.npy", images)
    assert command("run", script, tmp_path / "x.npy", "-o", tmp_path / "y.npy").returncode == 0
    network = netc.load(script)
    network(np.zeros((77, 1, 8, 8)))
    assert network(images).tobytes() == np.load(tmp_path / "y.npy").tobytes()
    assert network.summary(costs=True) == command("summarize", script, "--costs").stdout


@pytest.mark.parametrize(
    "change",
    [
        np.float64,
        np.longdouble,
        np.float16,
        np.longlong,
        np.int8,
        np.asfortranarray,
        np.ndarray.tolist,
        Tensor,
        lambda x: Tensor(-x, is_neg=True),
        lambda x: Tensor(np.asfortranarray(x)),
        lambda x: x.astype(">f4"),
        lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
        lambda x: np.frombuffer(b"." + x.tobytes(), np.float32, offset=1).reshape(x.shape),
    ],
)
def test_inputs_and_weights_are_taken_by_value(change):
    x, weight = (3 * noise(5, 8)).round(), (3 * noise(4, 8)).round()
    network = netc.from_text("linear(4, bias=False)", inputs="B,8", weights={"0.weight": change(weight)})
    assert network(change(x)).tolist() == (x @ weight.T).tolist()


def test_results_are_new_and_of_their_ports_types():
    network = netc.from_text("a = relu(x)\nb = cast(x, 'float16')", inputs=["B,3"], outputs={"b": None, "a": ("B", 3)})
    first, second = network(noise(2, 3)), network(x=-noise(2, 3))
    assert [(name, array.dtype) for name, array in first.items()] == [("b", np.float16), ("a", np.float32)]
    del network
    first["a"] += second["a"]
    assert first["a"].tolist() == abs(noise(2, 3)).tolist()
    rounded = netc.from_text("relu()", inputs=("B", 1), dtype="bfloat16")([[1.003]])
    assert (rounded.dtype, rounded.tolist()) == (np.float32, [[1]])
    assert netc.from_text("relu()", inputs="B,1", dtype=np.float16)(np.zeros((0, 1))).dtype == np.float16


def test_the_data_gives_a_shape_that_nothing_declares():
    network = netc.from_text(MLP, weights=WEIGHTS)
    for shape in (3, 8), (2, 5, 8):
        assert network(noise(*shape)) == mlp(noise(*shape))
    halves = netc.from_text("a, b = chunk(2, dim=0)\nadd(a, b)")
    for rows in 2, 6, 2:
        assert halves(np.ones((rows, 3))).shape == (rows // 2, 3)


def test_a_network_with_a_named_size_is_described():
    network = netc.from_text("embedding(50, 8) / linear(3)", inputs={"ids": "B,T"})
    assert repr(network.inputs) == "[Port(name='ids', dtype='int64', shape=(1, None))]"
    assert network.parameters == 50 * 8 + 8 * 3 + 3
    assert "[B, ?, 3]" in repr(network)
    assert ET.fromstring(network._repr_svg_()).tag.endswith("svg")
    with pytest.raises(netc.Error, match="E_AMBIGUOUS"):
        _ = network.macs
    with pytest.raises(netc.Error, match="none were given"):
        network([[1]])
    sized = netc.from_text("embedding(50, 8) / linear(3)", inputs="B,T", sizes={"T": 6}, seed=0)
    assert (sized.macs, sized([[1, 2]]).shape) == (6 * 8 * 3, (1, 2, 3))


def test_rules_are_a_file_or_pairs(tmp_path):
    weights = {f"model.{key}": array for key, array in WEIGHTS.items()} | {"note": "trained on Tuesday"}
    (tmp_path / "m.rules").write_text("--rename '^model[.]='\n--ignore note\n")
    for rules in tmp_path / "m.rules", [("rename", "^model[.]="), ("ignore", "note")]:
        assert netc.from_text(MLP, inputs="B,8", weights=weights, rules=rules)(noise(2, 8)) == mlp(noise(2, 8))
    with pytest.raises(netc.Error, match="E_WEIGHTS"):
        netc.from_text(MLP, inputs="B,T,8", weights=weights)


def test_no_file_is_needed_after_loading(tmp_path):
    sizes = {"vocab_size": 9, "hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 2}
    (tmp_path / "bert").mkdir()
    (tmp_path / "bert" / "config.json").write_text(json.dumps({"model_type": "bert", "num_hidden_layers": 1} | sizes))
    script = f"pretrained('{tmp_path / 'bert'}')"
    shapes = json.loads(command("summarize", "-e", script, "-i", "B,4", "--format", "json").stdout)["weights"]
    tensors = {key.removeprefix("nodes.n_n0.model."): noise(*shape) for key, shape in shapes.items()}
    save_file(tensors, tmp_path / "bert" / "model.safetensors")
    calls = [np.arange(batch * length).reshape(batch, length) % 9 for batch, length in [(1, 3), (9, 50), (2, 7)]]
    expected = [netc.from_text(script, inputs=f"B,{ids.shape[1]}", batch=len(ids))(ids) for ids in calls]

    network = netc.from_text(script, inputs="B,T")
    (tmp_path / "bert" / "model.safetensors").write_bytes(b"")
    shutil.rmtree(tmp_path / "bert")
    for ids, want in zip(calls, expected, strict=True):
        assert network(ids).tobytes() == want.tobytes()


def test_an_error_has_the_command_lines_text_and_diagnostics():
    script = "rellu()\nlinear(-1)"
    with pytest.raises(netc.Error) as caught:
        netc.from_text(script, inputs="B,8")
    error = pickle.loads(pickle.dumps(caught.value))
    assert str(error) == command("summarize", "-e", script, "-i", "B,8").stderr.rstrip()
    reported = json.loads(command("summarize", "-e", script, "-i", "B,8", "--format", "json").stdout)["diagnostics"]
    assert error.diagnostics == [{key: each[key] for key in each if key != "notes"} for each in reported]
    assert error.code == reported[0]["code"]


@pytest.mark.parametrize(
    ("arguments", "keywords", "words"),
    [
        ([[[1]]], {"c": [[1]]}, "no input named `c`"),
        ([[[1]]], {"a": [[1]]}, "`a` was given twice"),
        ([], {"b": [[1]]}, "lacks the input `a`"),
        ([[[1]]] * 3, {}, "has 3 inputs"),
        ([[[1]], [[1, 2]]], {}, "makes T 1"),
        ([[[1]], [[1], [2]]], {}, "share a batch"),
        ([[[1]], 1], {}, "batch axis"),
        ([[[1]], np.ones([1] * 9)], {}, "batch axis"),
        ([[[]], [[]]], {}, "none of those empty"),
        ([[[1]], [[1j]]], {}, "complex128"),
        ([[[1]], [["1"]]], {}, "not real numbers"),
        ([[[1]], [[1], [1, 2]]], {}, "not an array"),
    ],
)
def test_a_bad_call_leaves_the_network_usable(arguments, keywords, words):
    network = netc.from_text("add(a, b)", inputs=["a=B,T", "b=B,T"])
    with pytest.raises(netc.Error, match=words):
        network(*arguments, **keywords)
    assert network([[1]], b=[[2]]).tolist() == [[3]]


def test_a_call_releases_the_gil():
    network = netc.from_text("linear(1024) / linear(1024)", inputs="B,1024", seed=0, threads=1)
    x, events = noise(2048, 1024), []
    caller = threading.Thread(target=lambda: [events.append("called"), network(x), events.append("returned")])
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # So this thread runs again only once the other lets go.
    caller.start()
    events.append("ran")
    sys.setswitchinterval(interval)
    caller.join()
    assert events == ["called", "ran", "returned"]


def test_a_child_can_use_and_drop_a_network_that_was_busy_at_the_fork():
    networks = [netc.from_text("conv1d(32, 3) / relu() / mean(2)", inputs="B,16,L", seed=0, threads=3)]
    x = noise(64, 16, 500)
    want, stop = networks[0](x), threading.Event()

    def keep_planning():
        length = 3
        while not stop.is_set():
            length = length % 5000 + 3
            networks[0](np.zeros((1, 16, length), np.float32))

    def child():
        assert networks[0](x).tobytes() == want.tobytes()
        assert len(os.listdir("/proc/self/task")) == 3
        assert networks.pop()(noise(2, 16, 4)).shape == (2, 32)

    busy = threading.Thread(target=keep_planning)
    busy.start()
    try:
        for _ in range(10):
            process = multiprocessing.get_context("fork").Process(target=child)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", DeprecationWarning)  # Of forking while other threads run.
                process.start()
            process.join(120)
            process.kill()
            assert process.exitcode == 0
    finally:
        stop.set()
        busy.join()


def test_python_exits_cleanly_while_a_daemon_thread_calls():
    program = """
import netc, sys, threading, time
network = netc.from_text("linear(64)", inputs="B,2", seed=0)
def serve():
    while True:
        network([[1, 2]])
threading.Thread(target=serve, daemon=True).start()
time.sleep(0.1)
assert "torch" not in sys.modules
"""
    ended = subprocess.run([sys.executable, "-B", "-c", program], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, "")


def test_the_stubs_type_a_users_program(tmp_path):
    (tmp_path / "use.py").write_text(
        "import netc\n"
        "network = netc.load('m.net', inputs={'x': 'B,3'}, threads=2)\n"
        "count: int = network.parameters + network([[1]]).size + len(network.summary())\n"
        "netc.load('m.net', treads=2)\n"
        "network.macs.upper()\n"
    )
    report = subprocess.run([sys.executable, "-m", "mypy", "use.py"], cwd=tmp_path, capture_output=True, text=True)
    faulty_lines = [line.split(":")[1] for line in report.stdout.splitlines() if ": error:" in line]
    assert faulty_lines == ["4", "5"], report.stdout
    assert all(getattr(netc, name).__doc__ for name in netc.__all__)

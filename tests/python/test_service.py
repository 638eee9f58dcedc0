"""samples/service, on the server that its docstring names."""

import http.client
import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import netc

SAMPLES = Path(__file__).resolve().parents[2] / "samples"


@pytest.fixture(scope="module")
def post():
    # The server inherits a socket that already listens, so no port is guessed and nothing waits for it to start.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        options = ["--preload", "--workers=2", "--threads=4", "--no-control-socket", f"--bind=fd://{listener.fileno()}"]
        command = [sys.executable, "-B", "-m", "gunicorn", *options, "app:app"]
        server = subprocess.Popen(command, cwd=SAMPLES / "service", pass_fds=[listener.fileno()])
        address = listener.getsockname()

    def send(body):
        connection = http.client.HTTPConnection(*address, timeout=120)
        connection.request("POST", "/digits", body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        answer = json.load(response)
        connection.close()
        return response.status, answer

    yield send
    server.terminate()
    assert server.wait(timeout=120) == 0


def test_the_example_request(post):
    status, answer = post((SAMPLES / "service" / "seven.json").read_bytes())
    assert (status, answer["digits"]) == (200, [7])


def test_many_clients_get_what_the_module_gives(post):
    images = np.load(SAMPLES / "digits-images.npy")
    network = netc.load(SAMPLES / "digits.net")
    batches = [images[start : start + 1 + start % 37] for start in range(0, 400, 10)]
    with ThreadPoolExecutor(8) as clients:
        answers = clients.map(post, [json.dumps(batch.tolist()) for batch in batches])
    for batch, (status, answer) in zip(batches, answers, strict=True):
        assert status == 200
        assert answer["scores"] == network(batch).tolist()


@pytest.mark.parametrize(
    "body", [[[1, 2, 3]], [[1], [2, 3]], {"images": 1}, "seven", None, np.full((1, 1, 8, 8), np.nan).tolist()]
)
def test_a_bad_request_is_the_clients_fault(post, body):
    status, answer = post(json.dumps(body))
    assert (status, answer["code"]) == (400, "E_DATA")

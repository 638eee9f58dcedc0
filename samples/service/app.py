"""A web service that reads handwritten digits with ../digits.net. From this folder:

    pip install flask gunicorn
    gunicorn --preload --workers 2 --threads 4 app:app
    curl localhost:8000/digits --header 'Content-Type: application/json' --data @seven.json

With --preload the network is loaded once, before the workers are forked, and they share its weights.
"""

from pathlib import Path

import numpy as np
from flask import Flask, request

import netc

# The server's workers and threads already fill the cores, so each call keeps to one.
network = netc.load(Path(__file__).resolve().parent.parent / "digits.net", threads=1)

app = Flask(__name__)
app.config["MAX_CONTENT_LENGTH"] = 4 << 20


@app.post("/digits")
def digits() -> tuple[dict[str, object], int]:
    """Takes a JSON list of any number of images, each [1, 8, 8] with pixels from 0 to 16."""
    try:
        scores = network(request.get_json())
    except netc.Error as error:
        return {"code": error.code, "error": error.diagnostics[0]["message"]}, 400
    if not np.isfinite(scores).all():
        return {"code": "E_DATA", "error": "the pixels must be numbers from 0 to 16"}, 400
    return {"digits": scores.argmax(axis=1).tolist(), "scores": scores.tolist()}, 200

"""Stand-ins for whole runs: a model that calls anything warm a ship, small scenes, a live camera and a port."""

import json
import os
import select
import threading
import time
import tty
from contextlib import contextmanager
from itertools import count

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from thermwatch.engines.model_info import ModelInfo
from thermwatch.runtime import Frame, load_settings
from thermwatch.runtime.capture.cameras.live import CameraAwayError, LiveSource
from thermwatch.runtime.frame import LinearScale
from thermwatch.runtime.watch import Watch

SCALE = LinearScale(0.01)
HEIGHT, WIDTH = 64, 96
SHIP = (20, 30, 24, 8)
FIRE = (70, 44, 14, 10)
_NOISE = np.random.default_rng(0).integers(-8, 9, (7, HEIGHT, WIDTH))
_SEA = (28800 + np.linspace(-40, 40, HEIGHT)[:, None] + _NOISE).astype(np.uint16)


def warm_model(path, name="ship", gain=200.0):
    weights = np.array([0, gain], np.float32).reshape(2, 1, 1, 1)
    bias = np.array([0, -0.72 * gain], np.float32)
    graph = helper.make_graph(
        [helper.make_node("Conv", ["image", "weights", "bias"], ["logits"])],
        "warm",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 1, "height", "width"])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, [1, 2, "height", "width"])],
        [numpy_helper.from_array(weights, "weights"), numpy_helper.from_array(bias, "bias")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    info = ModelInfo(classes=("background", name), hull_classes=(name,), output="logits")
    helper.set_model_props(model, info.to_metadata())
    onnx.save(model, path)
    return str(path)


def scene(index=0, ships=(SHIP,), fire=False, fps=10.0):
    counts = _SEA[index % len(_SEA)].copy()
    for x, y, w, h in ships:
        counts[y : y + h, x : x + w] += 1000
    if fire:
        x, y, w, h = FIRE
        counts[y : y + h, x : x + w] += 36000
    return Frame(counts, index / fps, index, SCALE)


class FakeCamera:
    """Behind the real live source. Change `draw` or `plugged` while it runs."""

    def __init__(self, draw=scene, fps=30.0):
        self.draw, self.fps, self.plugged = draw, fps, True
        self.source = LiveSource(self._connect, lambda frame: frame, name="fake", kind="camera")

    def _connect(self):
        for index in count():
            if not self.plugged:
                raise CameraAwayError("it is unplugged")
            time.sleep(1 / self.fps)
            yield self.draw(index)


class FarEnd:
    """Whatever listens on the serial port. `path` is a stable name, as under /dev/serial/by-id."""

    def __init__(self, path):
        self.path, self.received = path, b""
        self.plug()

    def plug(self):
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        self.path.symlink_to(os.ttyname(self._slave))

    def unplug(self):
        self.path.unlink()
        os.close(self._master)
        os.close(self._slave)

    def write(self, data):
        os.write(self._master, data)

    def lines(self):
        """Every whole line so far."""
        while select.select([self._master], [], [], 0)[0]:
            self.received += os.read(self._master, 65536)
        return [line.strip() for line in self.received.decode().split("\n")[:-1] if line.strip()]

    def messages(self):
        """Of the json protocol."""
        return [json.loads(line) for line in self.lines()]

    def heard(self, **fields):
        return [message for message in self.messages() if fields.items() <= message.items()]


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def eventually(condition, timeout_s=30.0):
    end_s = time.monotonic() + timeout_s
    while not (outcome := condition()):
        assert time.monotonic() < end_s, "it never happened"
        time.sleep(0.02)
    return outcome


@contextmanager
def watching(sources, **options):
    """A run on a thread of its own. Give one source, or a dictionary of them by camera."""
    if isinstance(sources, dict):
        options.setdefault("cameras", {name: {"source": "fake"} for name in sources})
    watch = Watch(load_settings(threads=1, **options), sources if isinstance(sources, dict) else {"": sources})
    errors = []

    def run():
        try:
            watch.run()
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield watch
    finally:
        watch.stop()
        thread.join(30)
    assert not thread.is_alive()
    for error in errors:
        raise error

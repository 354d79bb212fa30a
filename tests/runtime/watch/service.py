"""The real command in a process of its own, on a stand-in camera where ships come and go and a fire breaks out."""

import os
import subprocess
import sys
import time
from pathlib import Path


def start(model, out, port, *options, **environment):
    arguments = "--model", model, "--threads", 1, "--out", out, "--serial", port, "--protocol", "json", *options
    return subprocess.Popen(
        [sys.executable, "-m", __name__, "run", "camera", *map(str, arguments)],
        cwd=Path(__file__).parents[3],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def _serve():
    from tests.runtime.rig import FakeCamera, scene
    from thermwatch.runtime import detector
    from thermwatch.tools import cli, watching

    def busy_sea(index):
        lanes = [lane for lane in range(5) if (index + 7 * lane) % 70 < 25]
        return scene(index, [(4 + 30 * ((index + 7 * lane) // 70 % 2), 3 + 12 * lane, 12, 4) for lane in lanes], True)

    watching.open_named = lambda *_, **__: FakeCamera(busy_sea).source
    if os.environ.get("HANG"):
        detector.MaskDetector.detect = lambda *_, **__: (print("hanging", flush=True), time.sleep(600))
    return cli.main(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(_serve())

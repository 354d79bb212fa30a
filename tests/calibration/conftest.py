import json
from types import SimpleNamespace

import pytest

from tests.support.machines import driver, no_gpu, use_tensorrt  # noqa: F401
from tests.support.models import saved, speck_folder
from thermwatch.tools.cli import main


@pytest.fixture
def frames(tmp_path):
    return speck_folder(tmp_path / "frames")


@pytest.fixture
def build(tmp_path, frames, capsys):
    """Run build-engine on a model, as a user would."""

    def run(model, *options, out="out.onnx", calibration=frames):
        path, out = saved(model, tmp_path / "model.onnx"), tmp_path / out
        source = ["--calibration", calibration] if calibration else []
        code = main([str(part) for part in ("build-engine", path, "--out", out, *source, *options)])
        printed = capsys.readouterr()
        report = {0: f"{out}.report.json", 3: f"{out}.refused.report.json"}.get(code)
        report = report and json.loads((tmp_path / report).read_text())
        return SimpleNamespace(code=code, out=out, report=report, text=printed.out, error=printed.err)

    return run

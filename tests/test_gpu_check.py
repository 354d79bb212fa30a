import json
import sys

from tests import gpu_check
from tests.support.machines import driver, use_tensorrt  # noqa: F401


def test_only_what_the_machine_lacks_is_skipped_and_a_failure_is_reported(request, tmp_path, monkeypatch):
    request.getfixturevalue("driver")
    request.getfixturevalue("use_tensorrt")(None)
    monkeypatch.setattr(gpu_check, "THERMWATCH", (sys.executable, "-c", "import sys; sys.exit('bench' in sys.argv)"))
    monkeypatch.setattr(gpu_check, "PYTEST", ("echo",))
    monkeypatch.setattr("shutil.which", lambda _: None)

    assert gpu_check.main(tmp_path / "result.json") == 1

    steps = json.loads((tmp_path / "result.json").read_text())["steps"]
    assert [step["status"] for step in steps.values()] == ["passed", "passed", "failed"] + ["skipped"] * 5
    assert "TensorRT is not installed" in steps["whole chain"]["output"][0]
    assert all(folder in steps["tests"]["output"][0] for folder in ("refinement", "segmentation"))

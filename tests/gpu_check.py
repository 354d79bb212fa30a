"""`make gpu-check`: every GPU test and benchmark, into one JSON file. Only what the machine lacks is skipped."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

from thermwatch.common.files import write_atomically
from thermwatch.engines.cuda import GpuUnavailableError, require_gpu
from thermwatch.engines.tensorrt_api import library

TESTS = Path(__file__).parent
THERMWATCH = (sys.executable, "-c", "import sys; from thermwatch.tools.cli import main; sys.exit(main())")
PYTEST = (sys.executable, "-m", "pytest", "-m", "gpu", "-v", "-rs", "-p", "no:cacheprovider")


def lacks():
    """Why each thing that is missing cannot be used."""
    missing = {name: f"{name} is not installed" for name in ("pytest", "hypothesis", "xgboost") if not find_spec(name)}
    if not shutil.which("compute-sanitizer"):
        missing["compute-sanitizer"] = "compute-sanitizer is not on the PATH"
    for name, check in (("GPU", require_gpu), ("TensorRT", library)):
        try:
            check()
        except GpuUnavailableError as error:
            missing[name] = str(error)
    return missing


def steps(folder):
    """Name, needs, command, and the JSON file that it leaves. The quickest and most telling come first."""
    # Only these files, since collecting the others would import what a GPU machine may not have.
    marked = [path for path in sorted(TESTS.rglob("test_*.py")) if re.search(r"mark\.gpu\b", path.read_text())]
    kernel_tests = [path for path in marked if "refinement" in path.parts]
    engine = folder / "int8.engine"
    yield "doctor", [], [*THERMWATCH, "doctor"], None
    yield "tests", ["GPU", "pytest", "hypothesis"], [*PYTEST, *marked], None
    yield "kernel benchmark", ["GPU"], [*THERMWATCH, "bench", "superpixels-gpu"], None
    yield "engine benchmark", ["GPU", "TensorRT"], [*THERMWATCH, "bench", "engine"], None
    for tool in ("memcheck", "racecheck"):
        sanitizer = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1"]
        yield tool, ["GPU", "pytest", "hypothesis", "compute-sanitizer"], [*sanitizer, *PYTEST, *kernel_tests], None
    build = ["build-engine", "default", "--precision", "int8", "--calibration", "demo", "--out", engine]
    yield "INT8 and FP16 engines", ["GPU", "TensorRT"], [*THERMWATCH, *build], folder / "int8.engine.report.json"
    run = ["run", "demo", "--model", engine, "--out", folder / "demo"]
    yield "whole chain", ["GPU", "TensorRT", "xgboost"], [*THERMWATCH, *run], folder / "demo/summary.json"


def perform(command, figures, environment):
    start = time.monotonic()
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=environment, check=False)
    result = {
        "status": "failed" if done.returncode else "passed",
        "seconds": round(time.monotonic() - start, 1),
        "output": done.stdout.decode(errors="replace").splitlines()[-300:],
    }
    return result | ({"figures": json.loads(figures.read_text())} if figures and figures.exists() else {})


def main(result_file):
    missing, results = lacks(), {}
    with tempfile.TemporaryDirectory(prefix="thermwatch-") as folder:
        environment = os.environ | {"XDG_CACHE_HOME": folder, "XDG_STATE_HOME": folder}
        for name, needs, command, figures in steps(Path(folder)):
            print(f"{name}: ", end="", flush=True)
            reason = next((missing[need] for need in needs if need in missing), None)
            results[name] = (
                {"status": "skipped", "output": [reason]} if reason else perform(command, figures, environment)
            )
            print(results[name]["status"], *results[name]["output"][-25:], sep="\n    ", flush=True)
            # After every step, so that a run cut short still leaves what it found.
            write_atomically(result_file, json.dumps({"version": 1, "steps": results}, indent=1).encode())
    print(f"Wrote {result_file}.{' Nothing ran on a GPU.' if 'GPU' in missing else ''}")
    return int(any(result["status"] == "failed" for result in results.values()))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))

"""Every TensorRT name that we use, and how many arguments we pass, against each version's real bindings.

The bindings import once the libraries they link to exist, so dummies stand in. That proves names, not behaviour.
"""

import ast
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from thermwatch.engines import tensorrt_api

ROOT = Path(__file__).parents[2]
CLASS_OF = {
    "trt": "",
    "builder": "Builder.",
    "parser": "OnnxParser.",
    "fault": "ParserError.",
    "config": "IBuilderConfig.",
    "timing_cache": "ITimingCache.",
    "self._runtime": "Runtime.",
    "self._engine": "ICudaEngine.",
    "self._context": "IExecutionContext.",
}
# An attribute of anything in neither list fails the test, so that a new TensorRT object cannot go unchecked.
NOT_TENSORRT = {
    "self",
    "_SUPPORTED",
    "_PRECISIONS",
    "error",
    "errors",
    "importlib",
    "log",
    "re",
    "text",
    "_logger",
    "gpu",
}
LOOK_UP = """
import json, operator, sys, tensorrt_bindings as trt
found = {}
for name in sys.argv[1:]:
    try:
        found[name] = operator.attrgetter(name)(trt).__doc__ or ""
    except AttributeError:
        pass
print(json.dumps(found))
"""


def names_used():
    """Each name, with the number of arguments if it is a method that we call."""
    tree = ast.parse(Path(tensorrt_api.__file__).read_text())
    calls = {node.func: len(node.args) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    used = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef) and node.bases:
            base = ast.unparse(node.bases[0]).removeprefix("trt.")
            used |= {f"{base}.{method.name}": len(method.args.args) - 1 for method in node.body[1:]}
        if isinstance(node, ast.Attribute) and (chain := re.match(r"[\w.]+", text := ast.unparse(node))):
            owner = next((owner for owner in CLASS_OF if text.startswith(f"{owner}.")), None)
            assert owner or chain[0].split(".")[0] in NOT_TENSORRT, f"Is {text} TensorRT's?"
            if owner and chain[0] == text:
                used[CLASS_OF[owner] + text[len(owner) + 1 :]] = calls.get(node) if owner != "trt" else None
    return used


def look_up(bindings, names, folder):
    (extension,) = bindings.glob("tensorrt_bindings/tensorrt*.so")

    def output(*command, **options):
        return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout

    symbols = re.findall(r" U (?!_?Py|dl)(\w+)$", output("nm", "-D", "-u", extension), re.MULTILINE)
    source = "".join(f"long {symbol}(void) {{ return 0; }}\n" for symbol in symbols)
    for library in re.findall(r"\[(libnv[^\]]+)\]", output("readelf", "-d", extension)):
        output("gcc", "-shared", "-fPIC", "-xc", "-", "-o", folder / library, input=source)
    environment = os.environ | {"LD_LIBRARY_PATH": str(folder), "PYTHONPATH": str(bindings)}
    return json.loads(output(sys.executable, "-c", LOOK_UP, *names, env=environment))


def argument_counts(docstring):
    """What pybind's signatures allow, not counting self."""
    for parameters in re.findall(r"\w+\(self: [\w.]+(.*)\) ->", docstring):
        most = len(re.findall(r", \w+: ", parameters))
        yield from range(most - parameters.count(" = "), most + 1)


@pytest.mark.parametrize("version", re.findall(r"bindings==([\d.]+)", (ROOT / "tools/gpu.mk").read_text()))
def test_every_name_exists_and_takes_our_arguments(version, tmp_path):
    bindings = ROOT / ".build/tensorrt-bindings" / version
    if not (bindings / "tensorrt_bindings").is_dir():
        pytest.skip("make test fetches the bindings, on x86-64 Linux with Python up to 3.12")
    used = {
        name: count for name, count in names_used().items() if not re.search("(?i)compute_?capabilit", name)
    }  # RTX's
    assert {"IExecutionContext.execute_async_v3", "IProgressMonitor.phase_start", "MemoryPoolType.WORKSPACE"} <= {*used}

    found = look_up(bindings, [*used, "IExecutionContext.execute_async_v2"], tmp_path)

    assert found.keys() == used.keys()  # so the name that TensorRT 10 removed is reported missing
    for name, count in used.items():
        assert count is None or count in argument_counts(found[name]), f"{name}: {found[name]}"


def test_no_other_module_imports_tensorrt():
    sources = [
        path for folder in ("engines", "runtime", "calibration", "tools") for path in (ROOT / folder).rglob("*.py")
    ]
    touching = r"^\s*(import|from) tensorrt|library\(\)\.(?!__)|\btrt\.(?!__)"
    assert [path.name for path in sources if re.search(touching, path.read_text(), re.MULTILINE)] == ["tensorrt_api.py"]

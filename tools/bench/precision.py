"""What FP16 and INT8 cost the bundled model, beside ONNX Runtime's stock quantiser on the same frames."""

import tempfile
from pathlib import Path
from types import SimpleNamespace

import onnx

from ...calibration.answers import ask
from ...calibration.calibrator import on_cpu, record_of
from ...calibration.conversion import Job, convert
from ...calibration.demo import demo_pictures
from ...calibration.models import read_onnx
from ...calibration.report import shares
from ...calibration.settings import DEFAULT_SIZE_WH, BuildSettings, Precision
from ...common.errors import InputError, ThermwatchError
from ...datasets.scoring import Scores
from ...datasets.simulator import simulate_scene
from ...engines.builder import build_engine
from ...engines.cuda import GpuUnavailableError
from ...engines.model_info import BUNDLED_MODEL
from ...engines.tensorrt_api import logged_precisions
from ...runtime.arrays import Array
from ...runtime.preparation import prepare

_SCENES = range(5000, 5200)
_FOR_TENSORRT = {
    "op_types_to_quantize": ["Conv"],
    "per_channel": True,
    "extra_options": {
        "ActivationSymmetric": True,
        "QuantizeBias": False,
        "OpTypesToExcludeOutputQuantization": ["Conv"],
    },
}


def run(model: Path | None = None) -> None:
    original = read_onnx(model or BUNDLED_MODEL)
    frames = [counts for counts, _ in demo_pictures(BuildSettings().frames, None)]
    with tempfile.TemporaryDirectory() as folder:
        graphs = {"FP32": original}
        for precision in ("fp16", "int8"):
            graphs[precision.upper()] = _ours(original, precision, frames, Path(folder))
        graphs["Stock quantiser, defaults"] = _stock(original, frames, Path(folder))
        graphs["Stock quantiser, set for TensorRT"] = _stock(original, frames, Path(folder), **_FOR_TENSORRT)

    networks = {name: on_cpu(graph) for name, graph in graphs.items()}
    info = networks["FP32"].info
    scores = {name: Scores(info) for name in graphs}
    for seed in _SCENES:
        scene = simulate_scene(seed, video=seed % 2 == 1)
        image = prepare(scene.frame.counts)
        for name, network in networks.items():
            result = ask(network, image, image.shape)
            assert result, f"{name} is not finite on scene {seed}"
            scores[name].add(scene.labels, result.mask, result.confidence)

    built = {name: _built(graph) for name, graph in graphs.items()}
    print(f"{len(_SCENES)} other simulated scenes against their labels; the graphs are emulated on the CPU.\n")
    print(f"| Graph | {' | '.join(f'{name} IoU (loss)' for name in info.classes[1:])} | Small targets | TensorRT |")
    print("|---" * (len(info.classes) + 2) + "|")
    for name, score in scores.items():
        cells = [
            f"{100 * iou:.2f} ({100 * (before - iou):+.2f})" if iou is not None and before is not None else "absent"
            for iou, before in list(zip(score.iou().values(), scores["FP32"].iou().values(), strict=True))[1:]
        ]
        small = f"{score.found['small']} of {score.labelled['small']}"
        print(f"| {name} | {' | '.join(cells)} | {small} | {built[name]} |")


def _ours(original: onnx.ModelProto, precision: Precision, frames: list[Array], folder: Path) -> onnx.ModelProto:
    out, pictures = folder / f"{precision}.onnx", ((counts, None) for counts in frames)
    report = convert(
        Job(model=original, name="model", out=out, settings=BuildSettings(precision=precision), pictures=pictures)
    )
    if report.refusal:
        raise ThermwatchError(report.refusal)
    return onnx.load(out)


def _stock(original: onnx.ModelProto, frames: list[Array], folder: Path, **options: object) -> onnx.ModelProto:
    """It has no gate, so all the frames set its ranges."""
    from onnxruntime.quantization import quantize_static

    feeds = ({original.graph.input[0].name: prepare(counts)[None, None]} for counts in frames)
    onnx.save(original, folder / "float.onnx")
    reader = SimpleNamespace(get_next=lambda: next(feeds, None))
    quantize_static(folder / "float.onnx", folder / "stock.onnx", reader, **options)
    return onnx.load(folder / "stock.onnx")


def _built(graph: onnx.ModelProto) -> str:
    try:
        build = build_engine(graph.SerializeToString(), on_cpu(graph).info, DEFAULT_SIZE_WH)
    except GpuUnavailableError:
        return "not installed"
    except InputError:
        return "rejected"
    record, built_as = record_of(graph), logged_precisions(build.log)
    if not record or not built_as:
        return "builds"
    share = shares(record.layers, built_as)[record.precision].multiply_adds
    return f"{share:.1%} of the multiply-adds in {record.precision.upper()}"

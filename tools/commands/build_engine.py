"""thermwatch build-engine"""

import math
import re
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from ...calibration.settings import MAX_FRAMES, BuildSettings, Method, Precision
from ...common.errors import GateRefusedError, InputError
from ..options import size_wh

if TYPE_CHECKING:
    from onnx import ModelProto

_DEFAULTS = BuildSettings()
_SCALINGS = {"unit": "0/1", "signed": "0.5/0.5", "byte": f"0/{1 / 255}", "imagenet": ".485,.456,.406/.229,.224,.225"}


def _names(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[str, ...] | None:
    if text is None:
        return None
    names = [name.strip() for name in text.strip().removesuffix(",").split(",")]
    if not all(name and name.isprintable() for name in names):
        raise click.BadParameter("give names with commas between them.")
    return tuple("background" if name.strip("_").lower() == "background" else name for name in names)


def _scaling(_context: click.Context, _option: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    try:
        mean, std = (tuple(map(float, part.split(","))) for part in _SCALINGS.get(text.lower(), text).split("/"))
        if {len(mean), len(std)} <= {1, 3} and min(std) > 0 and math.isfinite(sum(mean + std)):
            return mean, std
    except ValueError:
        pass
    raise click.BadParameter(
        f"give {', '.join(_SCALINGS)}, or MEAN/STD with one or three numbers each, such as 0.4/0.2."
    )


def _counts(_context: click.Context, _option: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    if (word := text.strip().lower().replace("-", "")) in ("minmax", "thermwatch"):
        return word
    number = r"\s*(-?\d{1,9}(?:\.\d{1,9})?)\s*"
    span = re.fullmatch(f"{number}[:,-]{number}", text)
    if not span or float(span[1]) == float(span[2]):
        raise click.BadParameter("give minmax, thermwatch, or the counts at black and at white, such as 27000:31000.")
    return float(span[1]), float(span[2])


def _choice(*values: str) -> click.Choice:  # type: ignore[type-arg]
    return click.Choice(values, case_sensitive=False)


@click.command("build-engine")
@click.argument("model")
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The engine or, ending in .onnx, the converted graph alone.",
)
@click.option("--precision", type=_choice(*get_args(Precision)), show_default="the model's own")
@click.option("--size", "size_wh", metavar="WxH", type=size_wh, show_default="that of the frames, or 640x512")
@click.option(
    "--calibration", metavar="SOURCE", help="Frames like those it will see: anything that run reads, or demo."
)
@click.option("--camera", metavar="PROFILE", help="Profile of the calibration camera, as for run.")
@click.option("--correction", metavar="FILE", help="Sensor correction for the calibration frames, as for run.")
@click.option(
    "--frames",
    type=click.IntRange(2, MAX_FRAMES),
    default=_DEFAULTS.frames,
    help="Frames to choose; half go to the gate.",
)
@click.option(
    "--ranges",
    type=_choice(*get_args(Method)),
    default=_DEFAULTS.ranges,
    help="How INT8 ranges are chosen.",
)
@click.option("--validation", type=click.Path(path_type=Path), metavar="DIR", help="Labelled frames for the gate.")
@click.option("--gate/--no-gate", default=_DEFAULTS.gate, help="Refuse a conversion that loses targets.")
@click.option(
    "--gate-classes", metavar="NAMES", callback=_names, show_default="all", help="Classes that the gate judges."
)
@click.option(
    "--workspace",
    "workspace_mib",
    type=click.IntRange(16, 1 << 17),
    default=_DEFAULTS.workspace_mib,
    metavar="MIB",
    help="TensorRT's scratch memory.",
)
@click.option("--scaling", callback=_scaling, help=f"A foreign model's input: {', '.join(_SCALINGS)} or MEAN/STD.")
@click.option("--output", type=_choice("logits", "probabilities"), help="What a foreign model gives.")
@click.option(
    "--classes", metavar="NAMES", callback=_names, help="A foreign model's channels, such as background,ship."
)
@click.option(
    "--hull-classes", metavar="NAMES", callback=_names, help="Those of them whose hull temperature is judged."
)
@click.option(
    "--counts",
    callback=_counts,
    metavar="HOW",
    help="How 16-bit frames became its pictures: BLACK:WHITE in counts, minmax or thermwatch.",
)
@click.option(
    "--fit",
    type=_choice("pad", "stretch", "letterbox"),
    show_default="pad if its layers take any size, or else stretch",
    help="How frames were fitted to its input.",
)
@click.option(
    "--input-size", metavar="WxH", type=size_wh, show_default="the export's", help="What they were fitted to."
)
@click.option("--antialias", is_flag=True, help="They were reduced with Pillow or torchvision, not OpenCV.")
@click.option("--padding", type=click.IntRange(0, 255), show_default="0", help="The grey of its letterbox's bars.")
def command(
    model: str, out: Path, calibration: str | None, camera: str | None, correction: str | None, **options: Any
) -> None:
    """Make a TensorRT engine, and check that it still sees the targets.

    MODEL is an ONNX file such as an Ultralytics export, a checkpoint from train, or "default".
    Exits 3 if the accuracy gate refuses.
    """
    from ...calibration.conversion import Job, convert
    from ...calibration.demo import demo_pictures
    from ...calibration.models import is_ours
    from ...calibration.selection import candidates
    from ...runtime.capture import open_source

    settings = BuildSettings(**{name: options.pop(name) for name in BuildSettings.__struct_fields__})
    graph = _read(model, out)
    foreign = not is_ours(graph)
    graph = _stated(graph, model, **options)

    with ExitStack() as stack:
        pictures = None
        if calibration == "demo":
            pictures = demo_pictures(settings.frames, settings.size_wh)
        elif calibration is not None:
            source = stack.enter_context(open_source(calibration, camera=camera, correction=correction))
            pictures = candidates(source, settings.frames)
        report = convert(
            Job(model=graph, name=model, out=out, settings=settings, pictures=pictures, always_preview=foreign)
        )
    click.echo(report)
    if report.refusal:
        raise GateRefusedError(f"{report.refusal}\n{report.out} is unchanged.")


def _stated(graph: "ModelProto", name: str, hull_classes: Any, counts: Any, **said: Any) -> "ModelProto":
    """The model with what its user, or its own metadata, says about it."""
    from ...calibration.adoption import ModelSpec, adopt, examine
    from ...calibration.models import is_ours, metadata, restate
    from ...engines.model_info import ModelInfo, OwnInput
    from ...engines.yolo import adopt_yolo, is_yolo

    if is_yolo(metadata(graph)):
        adopt_yolo(graph, name)
    if is_ours(graph):
        takes_own_input = ModelInfo.from_metadata(metadata(graph), Path(name)).input
        needless = said | ({} if takes_own_input else {"hull_classes": hull_classes, "counts": counts})
        if given := [f"--{key.replace('_', '-')}" for key, value in needless.items() if value]:
            raise InputError(f"{name} states its own input, output and classes. Leave out {', '.join(given)}.")
    else:
        found = examine(graph, name)
        if not (said["scaling"] and said["output"] and said["classes"]):
            raise InputError(
                f"{name} does not say how it was trained, and that is never guessed. State all three, for example:\n"
                "--scaling imagenet --output logits --classes background,ship (and --hull-classes ship)"
            )
        own = OwnInput(size_wh=said["input_size"], antialias=said["antialias"], padding=said["padding"] or 0)
        (mean, std), output = said["scaling"], said["output"]
        graph = adopt(found, ModelSpec(mean, std, output, said["classes"], said["fit"], own))
    if hull_classes or counts:
        restate(graph, name, hull_classes, counts)
    return graph


def _read(model: str, out: Path) -> "ModelProto":
    import onnx

    from ...calibration.models import read_onnx
    from ...engines.model_info import BUNDLED_MODEL

    path = BUNDLED_MODEL if model == "default" else Path(model).expanduser()
    if out.exists() and out.samefile(path):
        raise InputError(f"--out would overwrite {path}, the model itself. Choose another name.")
    if path.suffix.lower() != ".safetensors":
        return read_onnx(path)
    try:
        from ...training.export import checkpoint_to_onnx
    except ModuleNotFoundError as error:
        raise InputError(f"A checkpoint needs {error.name}. Install the train extra, or give model.onnx.") from error
    return onnx.load_model_from_string(checkpoint_to_onnx(path))

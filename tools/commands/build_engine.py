"""thermwatch build-engine"""

import math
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
def command(
    model: str,
    out: Path,
    calibration: str | None,
    camera: str | None,
    correction: str | None,
    scaling: Any,
    output: Any,
    classes: tuple[str, ...] | None,
    hull_classes: tuple[str, ...] | None,
    **options: Any,
) -> None:
    """Make a TensorRT engine, and check that it still sees the targets.

    MODEL is an ONNX file, a checkpoint from train, or "default". Exits 3 if the accuracy gate refuses.
    """
    from ...calibration.conversion import Job, convert
    from ...calibration.demo import demo_pictures
    from ...calibration.models import ModelSpec, adopt, is_ours
    from ...calibration.selection import candidates
    from ...runtime.capture import open_source

    settings, graph = BuildSettings(**options), _read(model, out)
    foreign = not is_ours(graph)
    if foreign and scaling and output and classes:
        graph = adopt(graph, ModelSpec(scaling[0], scaling[1], output, classes, hull_classes or ()))
    elif foreign:
        raise InputError(
            f"{model} does not say how it was trained, and that is never guessed. State all three, for example:\n"
            "--scaling imagenet --output logits --classes background,ship (and --hull-classes ship)"
        )
    elif scaling or output or classes or hull_classes:
        raise InputError(f"{model} states its own scaling, output and classes. Leave those options out.")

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


def _read(model: str, out: Path) -> "ModelProto":
    import onnx

    from ...calibration.models import read_onnx
    from ...engines.model_info import BUNDLED_MODEL

    path = BUNDLED_MODEL if model == "default" else Path(model).expanduser()
    if out.exists() and out.samefile(path):
        raise InputError(f"--out would overwrite {path}, the model itself. Choose another name.")
    if path.suffix.lower() in (".pt", ".pth", ".ckpt"):
        raise InputError(f"{path} is a pickle, and loading one runs its code. Export it with torch.onnx.export.")
    if path.suffix.lower() != ".safetensors":
        return read_onnx(path)
    try:
        from ...training.export import checkpoint_to_onnx
    except ModuleNotFoundError as error:
        raise InputError(f"A checkpoint needs {error.name}. Install the train extra, or give model.onnx.") from error
    return onnx.load_model_from_string(checkpoint_to_onnx(path))

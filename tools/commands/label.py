"""`thermwatch label`."""

import hashlib
import os
import re
import shlex
from pathlib import Path
from typing import Any

import click

from ...common.errors import InputError
from ...common.ownership import OwnFiles
from ..capture_options import capture_options

_LOOKS_A_PICK, _LEAST_LOOKS = 10, 30


@click.command()
@click.argument("source")
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="Gets the frames.")
@click.option("--count", type=click.IntRange(1, 2000), default=50, help="The most frames to pick.")
@click.option("--model", metavar="PATH", help="ONNX file or TensorRT engine, in place of the bundled model.")
@click.option("--threads", type=int, metavar="N", help="CPU threads for the network.")
@capture_options
def command(source: str, out: Path, count: int, model: str | None, threads: int | None, **capture: Any) -> None:
    """Pick varied and doubtful frames, and save them with the model's outlines for you to correct in LabelMe.

    SOURCE is footage, or the folder of a run.
    """
    from dataclasses import replace

    from tqdm import tqdm

    from ...datasets.class_names import CLASS_LIST
    from ...datasets.labelled import class_list_text
    from ...datasets.picking import pick_frames
    from ...runtime import Pipeline, load_settings
    from ...runtime.detector import MaskDetector, open_detector
    from ..footage import sample_frames

    name, own = _clip_name(source), OwnFiles("label", out)
    own.check(*sorted(out.glob(f"{name}-*")))
    given = {key: value for key, value in capture.items() if value is not None}
    frames = sample_frames(source, max(_LOOKS_A_PICK * count, _LEAST_LOOKS), **given)
    settings = load_settings(model=model, threads=threads, contacts_only=True)
    detector = open_detector(settings, settings)
    with Pipeline(settings, detector=detector) as pipeline:
        stills = (replace(frame, still=True, ffc=False, radiometry=None) for frame in frames)
        picks = pick_frames(tqdm(map(pipeline.process, stills), unit=" frames", leave=False, disable=None), count)
    if not picks:
        raise InputError(f"{source} has no frame that can be labelled. Give other footage.")
    # Without the list, a model trained on this folder would lose each class that the frames happen not to show.
    if isinstance(detector, MaskDetector) and not any(out.glob("[!.]*")):
        own.write(out / CLASS_LIST, class_list_text(detector.info.classes))
    for pick in picks:
        image = out / f"{name}-{pick.number:06d}.png"
        own.write(image, pick.png(), sync=False)
        own.write(image.with_suffix(".json"), pick.labelme(image.name), sync=False)
    outlines = sum(len(pick.targets) for pick in picks)
    click.echo(
        f"Wrote {len(picks)} frame{'s' * (len(picks) != 1)} with {outlines} model-labelled "
        f"target{'s' * (outlines != 1)} to {out}."
    )
    click.echo(f"Correct them with: labelme {shlex.quote(str(out))}")


def _clip_name(source: str) -> str:
    """The letters tell apart sources of one name, such as the first video of each memory card."""
    path = Path(os.path.realpath(Path(source).expanduser()))
    digest = hashlib.sha256(os.fsencode(path if os.path.lexists(path) else source)).digest()
    return re.sub(r"[^\w-]", "_", path.stem[:40]) + "-" + "".join(chr(ord("a") + byte % 26) for byte in digest[:4])

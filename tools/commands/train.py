"""`thermwatch train`."""

from pathlib import Path
from typing import Any, get_args

import click

from ...common.errors import InputError
from ...training.settings import LossName, Network, Size, TrainingSettings

_DEFAULT = TrainingSettings()


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="Gets model.onnx.")
@click.option("--network", type=click.Choice(get_args(Network)), default=_DEFAULT.network)
@click.option("--size", type=click.Choice(get_args(Size)), default=_DEFAULT.size)
@click.option("--steps", type=click.IntRange(1), default=_DEFAULT.steps)
@click.option(
    "--weights", "start", help="scratch, imagenet or a .safetensors file.  [default: the bundled model, where it fits]"
)
@click.option("--loss", type=click.Choice(get_args(LossName)), help="[default: the paper's]")
@click.option("--without", metavar="PART", multiple=True, help="Switch off a part, such as dgap, cfc or feedback.")
@click.option("--simulated", type=click.FloatRange(0, 1), default=0.0, help="Share of samples from the simulator.")
@click.option("--backdrops", type=click.Path(exists=True, file_okay=False), help="Real pictures for the simulator.")
@click.option(
    "--share", "shares", type=(str, click.FloatRange(0, 1)), multiple=True, help="A subfolder's share of DIR's samples."
)
@click.option("--learning-rate", type=click.FloatRange(1e-6, 1), help="At its peak.  [default: 0.003 to fine-tune]")
@click.option("--batch", type=click.IntRange(1, 64), default=1, help="Times the usual crops a step. Try 8 on a GPU.")
@click.option("--pause-at", metavar="STEP", type=click.IntRange(1), help="Stop there. Run again to go on.")
@click.option("--bf16", is_flag=True, help="Train in bfloat16 on a CPU. Faster where the processor has it.")
@click.option("--hull-class", "hull_classes", multiple=True, help="Has a hull.  [default: ship, boat, vessel]")
@click.option("--hold-out", metavar="FOLDER", multiple=True, help="Validate on this subfolder of DIR.")
@click.option("--seed", type=click.IntRange(0), default=0)
def command(folder: Path, out: Path, hull_classes: tuple[str, ...], pause_at: int | None, **options: Any) -> None:
    """Train a segmentation model on labelled frames. Run it again to go on after a stop."""
    try:
        from ...training.loop import train
    except ModuleNotFoundError as error:
        raise InputError(f'Training needs {error.name}. Install it with: pip install "thermwatch[train]"') from error

    if train(folder, out, TrainingSettings(hull_classes=hull_classes or None, **options), pause_at):
        click.echo(f"Wrote {out / 'model.onnx'}, the best of the checks above, and curves.png.")

"""`thermwatch fit-hull`."""

import math
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...common.errors import InputError

if TYPE_CHECKING:
    from ...runtime.anomaly.features import HullSample

_SIMULATED_VESSELS = 12_000


@click.command()
@click.argument("recordings", nargs=-1, required=True)
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="The model, such as hull.ubj."
)
@click.option(
    "--false-alarm-rate", type=click.FloatRange(1e-6, 0.1), default=0.002, help="Per normal profile: 0.01 is 1 %."
)
@click.option("--config", type=click.Path(path_type=Path), help="The TOML file that `run` uses.")
@click.option("--model", type=click.Path(), help="The segmentation model.")
@click.option("--camera", help="The camera profile.")
@click.option("--kelvin-per-count", type=float, help="What a 16-bit count means.")
@click.option("--fps", type=float, help="Read each folder as a sequence at this rate.")
def command(
    recordings: tuple[str, ...], out: Path, false_alarm_rate: float, config: Path | None, **options: Any
) -> None:
    """Fit the model of a normal hull on RECORDINGS of normal vessels, with temperatures.

    `demo` alone stands for the simulated hulls of the bundled model. Plots go beside the model, as a PNG.
    """
    from ...common.ownership import OwnFiles
    from ...training.hull_fit import fit_hull
    from ...training.hull_report import plot, report

    if out.suffix not in (".ubj", ".json"):
        raise InputError(f"--out must end in .ubj or .json, XGBoost's own formats, but is {out}.")
    if math.isnan(false_alarm_rate):
        raise InputError("--false-alarm-rate must be a number, such as 0.001.")
    out.parent.mkdir(parents=True, exist_ok=True)  # fail now, not after the fit
    own, plots = OwnFiles("fit-hull", out.parent), out.with_name(f"{out.name}.png")
    own.claim(out, plots)
    if recordings == ("demo",):
        from ...datasets.simulator import FIRST_TRAINING_SEED
        from ...datasets.simulator.readings import simulate_reading, weathered_profile_k

        seeds = range(FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + _SIMULATED_VESSELS)
        vessels = [[simulate_reading(seed, weathered_profile_k)] for seed in seeds]
    else:
        vessels = _read(recordings, config, {key: value for key, value in options.items() if value is not None})
    origin = f"{len(vessels)} {'simulated' if recordings == ('demo',) else 'recorded'} vessels"
    fit = fit_hull(vessels, false_alarm_rate, origin)
    click.echo(f"From {origin}, a fifth of them held out.\n{report(fit)}")
    with own.writing(out):
        fit.model.save(out)
    click.echo(f"Wrote {out}. To use it, set hull_model to it under [anomaly] in the configuration.")
    if find_spec("matplotlib"):
        own.write(plots, plot(fit))
        click.echo(f"Wrote {plots}.")
    else:
        click.echo("For plots as well, install matplotlib.")


def _read(recordings: tuple[str, ...], config: Path | None, options: dict[str, Any]) -> list[list["HullSample"]]:
    from msgspec import structs
    from tqdm import tqdm

    from ...runtime.anomaly.settings import AnomalySettings
    from ...runtime.capture import open_source
    from ...runtime.configuration import load_settings
    from ...runtime.pipeline import Pipeline
    from ...training.hull_recordings import gather_vessels

    # The file may already name the hull model that is about to be made.
    settings = structs.replace(load_settings(config, **options), anomaly=AnomalySettings())
    if settings.cameras:
        raise InputError(f"{config} describes several cameras. Give the settings of the one that made the recordings.")
    # Named twice, a recording would put its vessels on both sides of a split.
    paths = list({Path(name).expanduser().resolve(): name for name in recordings}.items())
    for path, name in paths:
        if not (path.is_file() or path.is_dir()):
            raise InputError(f"{name} is not a file or folder. Give recordings, such as those of `run --record`.")
    vessels = []
    for path, name in paths:
        with open_source(path, **structs.asdict(settings.capture)) as source, Pipeline(settings) as pipeline:
            results = tqdm(pipeline.stream(source), name, source.frame_count, leave=False, unit="frame", disable=None)
            vessels += gather_vessels(results, name)
    return vessels

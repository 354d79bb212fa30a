"""`thermwatch calibrate-camera`."""

from pathlib import Path
from typing import Any

import click

from ...common.ownership import OwnFiles
from ..capture_options import camera_options, impatiently, open_named


@click.command()
@click.argument("flat")
@click.argument("second_flat", required=False)
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="Such as camera.npz.")
@camera_options
def command(flat: str, second_flat: str | None, out: Path, **settings: Any) -> None:
    """Make a sensor correction and bad-pixel map for `run --correction`.

    FLAT is a few seconds of one even surface that fills the view, and corrects each pixel's offset.
    SECOND_FLAT is the same at another temperature, and corrects its gain as well.
    """
    from ...runtime.capture.radiometry.flat_field import make_correction, measure_flat

    own, flats = OwnFiles("calibrate-camera", out.parent), []
    own.claim(out)
    for name in filter(None, (flat, second_flat)):
        with open_named(name, **settings) as source:
            flats.append(measure_flat(source.name, impatiently(source)))
    correction = make_correction(*flats)
    with own.writing(out):
        correction.save(out)
    first = flats[0]
    click.echo(
        f"{'Two' if second_flat else 'One'}-point correction from {sum(each.frames for each in flats)} frames: "
        f"{correction.bad.sum()} bad pixels, a fixed pattern of {first.mean[~correction.bad].std():.1f} counts "
        f"against noise of {first.usual_noise:.1f}.\nUse it with: thermwatch run SOURCE --correction {out}"
    )

"""`thermwatch simulate`."""

import os
from pathlib import Path

import click

from ..options import size_wh


@click.command()
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="Gets images/ and masks/.")
@click.option("--count", type=click.IntRange(1, 1_000_000), default=100, help="How many scenes.")
@click.option("--size", type=size_wh, metavar="WxH", default="640x512")
@click.option("--seed", type=click.IntRange(0), default=0, help="The first scene. None below 1,000,000 is trained on.")
@click.option("--video", is_flag=True, help="8 bits after automatic gain, instead of 16 bits at 0.01 K a count.")
def command(out: Path, count: int, size: tuple[int, int], seed: int, video: bool) -> None:
    """Write simulated scenes with exact masks, as a labelled folder."""
    from concurrent.futures import ThreadPoolExecutor

    from tqdm import tqdm

    from ...common.ownership import OwnFiles
    from ...datasets.class_names import CLASS_LIST
    from ...datasets.labelled import class_list_text, encode_sample, sample_paths
    from ...datasets.sample import Sample
    from ...datasets.simulator import CRAFT_CLASSES, simulate_scene

    numbers, own = range(seed, seed + count), OwnFiles("simulate", out)

    def paths(number: int) -> tuple[Path, Path]:
        return sample_paths(out, f"scene-{number:06}")

    own.claim(out / CLASS_LIST, *(path for number in numbers for path in paths(number)))
    own.write(out / CLASS_LIST, class_list_text(CRAFT_CLASSES))

    def write(number: int) -> None:
        scene = simulate_scene(number, size, video=video)
        for path, png in zip(paths(number), encode_sample(Sample(scene.frame.counts, scene.craft_labels)), strict=True):
            own.write(path, png, sync=False)

    with ThreadPoolExecutor(os.cpu_count()) as pool:  # rendering and encoding release the GIL
        for _ in tqdm(pool.map(write, numbers), total=count, unit="scene", leave=False, disable=None):
            pass
    click.echo(f"Wrote {count} simulated scene{'s' * (count != 1)} to {out}.")

"""`thermwatch evaluate`."""

import json
from contextlib import closing
from pathlib import Path
from typing import Any

import click


@click.command()
@click.argument("model")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--sheet", type=click.Path(dir_okay=False, path_type=Path), help="Write the worst frames as a PNG.")
def command(model: str, folder: Path, as_json: bool, sheet: Path | None) -> None:
    """Score MODEL (an ONNX file, an engine or `default`) on labelled frames."""
    import cv2
    from tqdm import tqdm

    from ...common.ownership import OwnFiles
    from ...datasets.evaluation import Evaluation
    from ...datasets.labelled import open_labelled

    if sheet:
        own = OwnFiles("evaluate", sheet.parent, "--sheet")
        own.claim(sheet)
    with closing(Evaluation(None if model == "default" else Path(model))) as evaluation:
        entries = open_labelled(folder, evaluation.info.classes).entries
        for entry in tqdm(entries, unit="frame", leave=False, disable=None):
            evaluation.add(entry.name, entry.load())
    report = evaluation.report()
    if sheet:
        own.write(sheet, cv2.imencode(".png", evaluation.sheet())[1].tobytes())
    if as_json:
        click.echo(json.dumps(report))
        return
    click.echo(f"{report['frames']:>6} frames{'':19}{'refined':>12}{'unrefined':>12}")
    for (name, first), (_, second) in zip(_rows(report), _rows(report["unrefined"]), strict=True):
        click.echo(f"{name:32}{first:>12}{second:>12}")


def _rows(report: dict[str, Any]) -> list[tuple[str, str]]:
    shares = {f"IoU {name}": iou for name, iou in report["iou"].items()}
    shares |= {"mIoU": report["miou"], "mPA": report["mpa"], "mF1": report["mf1"], "boundary F": report["boundary_f"]}
    rows = [(name, "unmeasured" if share is None else f"{100 * share:.1f}") for name, share in shares.items()]
    for band, targets in report["targets"].items():
        rows.append((f"{band} targets found", f"{targets['found']}/{targets['labelled']}"))
        rows.append((f"{band} false targets", str(targets["false"])))
    return rows

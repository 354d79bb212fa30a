"""`thermwatch inspect`."""

import json
import time
from typing import TYPE_CHECKING, Any

import click

from ..capture_options import capture_options, impatiently, open_named

if TYPE_CHECKING:
    from ...runtime.capture import Source
    from ...runtime.frame import Frame

_MOST_PIXELS_TO_COUNT = 300e6  # a few seconds' reading; beyond it, the file's own count is believed
_WATCH_S = 1.0
_LONGEST_START_S = 8.0


@click.command()
@click.argument("source")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@capture_options
def command(source: str, as_json: bool, **settings: Any) -> None:
    """Show what thermwatch understands of SOURCE: its size, its length and its temperatures."""
    with open_named(source, **settings) as opened:
        frame, frames, fps = _watch(opened) if opened.live else _read(opened)
    facts = {"source": opened.name, "kind": opened.kind, "frames": frames, "fps": fps, **_facts(frame)}
    click.echo(json.dumps(facts) if as_json else _as_text(facts))


def _read(source: "Source") -> tuple["Frame", int | None, float | None]:
    """Frames are counted by reading them where that is quick, since a damaged file promises more than it has."""
    frames = iter(source)
    first, promised = next(frames), source.frame_count
    if promised and (source.kind == "simulation" or promised * first.counts.size > _MOST_PIXELS_TO_COUNT):
        return first, promised, source.fps
    return first, 1 + sum(1 for _ in frames), source.fps


def _watch(source: "Source") -> tuple["Frame", None, float | None]:
    """A settled frame, and the rate at which frames come."""
    frames = impatiently(source)
    first, deadline_s = next(frames), time.monotonic() + _LONGEST_START_S
    while first.ffc and time.monotonic() < deadline_s:
        first = next(frames)
    dropped = source.dropped
    last = next(frame for frame in frames if frame.time_s - first.time_s >= _WATCH_S)
    return first, None, round((last.index - first.index + source.dropped - dropped) / (last.time_s - first.time_s), 1)


def _facts(frame: "Frame") -> dict[str, Any]:
    from dataclasses import asdict, is_dataclass

    from ...runtime.capture import why_no_degrees
    from ...runtime.frame import ZERO_CELSIUS_K

    counts, radiometry = frame.counts, frame.radiometry
    celsius = radiometry.kelvin(counts).astype(float) - ZERO_CELSIUS_K if radiometry else None
    return {
        "width": counts.shape[1],
        "height": counts.shape[0],
        "depth": counts.dtype.name,
        "min_counts": counts.min().item(),
        "max_counts": counts.max().item(),
        "utc": frame.utc.isoformat() if frame.utc else None,
        "radiometric": radiometry is not None,
        **{
            f"{name}_c": None if celsius is None else round(float(getattr(celsius, name)()), 3)
            for name in ("min", "mean", "max")
        },
        "calibration": asdict(radiometry) if is_dataclass(radiometry) and not isinstance(radiometry, type) else None,
        "why_no_degrees": why_no_degrees(frame),
    }


def _as_text(facts: dict[str, Any]) -> str:
    rate = f" at {facts['fps']:.4g} a second" if facts["fps"] else ""
    rows = {
        "Source": "{source} ({kind})".format(**facts),
        "Frames": f"{facts['frames'] or 'live'}{rate}",
        "First frame": "{width}x{height}, {depth}, counts {min_counts:g} to {max_counts:g}".format(**facts),
    }
    if calibration := facts["calibration"]:
        rows["Temperatures"] = "{min_c:.2f} to {max_c:.2f} °C, mean {mean_c:.2f}".format(**facts)
        rows["Calibration"] = _numbers(calibration.get("scale") or calibration.get("curve") or calibration)
        if "conditions" in calibration:
            rows["Allowing for"] = _numbers(calibration["conditions"])
    else:
        rows["Temperatures"] = f"none: {facts['why_no_degrees']}"
    return "\n".join(f"{label:14}{text}" for label, text in rows.items())


def _numbers(values: dict[str, Any]) -> str:
    return ", ".join(f"{name} {value:.6g}" for name, value in values.items() if isinstance(value, int | float))

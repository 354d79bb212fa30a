"""The options that describe a source, and opening one. They are the fields of `CaptureSettings`."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

import click

from ..common.errors import InputError

if TYPE_CHECKING:
    from ..runtime.capture import Source
    from ..runtime.frame import Frame

_Command = TypeVar("_Command", bound=Callable[..., Any])
_PATIENCE_S = 10.0

_CAMERA = (
    ("--camera", str, "PROFILE", "A USB camera's profile: boson, lepton, p2pro, tc001, y16, 8bit or a TOML file."),
    ("--control-port", str, "PORT", "A Boson's serial port, if it is not on the same USB cable."),
    ("--gain", click.Choice(["high", "low"]), "high|low", "A Boson's gain. High stops near 140 °C; low is noisier."),
    ("--kelvin-per-count", float, "K", "Gives 16-bit or floating-point frames a temperature, such as 0.01."),
    ("--kelvin-offset", float, "K", "Kelvin at zero counts: 273.15 for values in Celsius."),
    ("--span-c", (float, float), "LOW HIGH", "Celsius at black and at white, for an 8-bit camera with locked gain."),
    ("--planck", (float,) * 5, "R1 R2 B F O", "FLIR's constants, for raw counts saved without them."),
)
_SCENE = (
    ("--fps", float, "N", "Makes a folder a sequence at this rate, not unrelated stills."),
    ("--correction", str, "FILE", "A sensor correction made by calibrate-camera."),
    ("--emissivity", float, "E", "Of the targets, 0.1 to 1."),
    ("--reflected-c", float, "C", "Temperature of what the targets reflect."),
    ("--distance-m", float, "M", "Range to the targets, to allow for the air."),
    ("--air-c", float, "C", "Air temperature."),
    ("--humidity-percent", float, "H", "Relative humidity, 0 to 100."),
    ("--window-transmission", float, "T", "Of the housing's window, 0.1 to 1."),
    ("--window-c", float, "C", "Temperature of the housing's window."),
)


def camera_options(command: _Command) -> _Command:
    return _with_options(command, _CAMERA)


def capture_options(command: _Command) -> _Command:
    return _with_options(command, _CAMERA + _SCENE)


def _with_options(command: _Command, options: tuple[tuple[str, Any, str, str], ...]) -> _Command:
    for flag, kind, metavar, text in reversed(options):
        command = click.option(flag, type=kind, metavar=metavar, help=text)(command)
    return command


def open_named(source: str, **settings: Any) -> "Source":
    """As `open_source`, which cannot know the simulator's `demo`."""
    from ..runtime.capture import Source, open_source

    if source != "demo":
        return open_source(source, **settings)
    from ..datasets.simulator import DEMO_FPS, DEMO_FRAME_COUNT, demo_frames

    return Source(demo_frames(), name="demo", kind="simulation", frame_count=DEMO_FRAME_COUNT, fps=DEMO_FPS)


def impatiently(source: "Source") -> Iterator["Frame"]:
    """A run waits for its camera for ever, but a person at a terminal wants to hear what is wrong."""
    import threading

    frames = iter(source)
    if not source.live:
        yield from frames
        return
    while True:
        timer = threading.Timer(_PATIENCE_S, source.stop)
        timer.start()
        try:
            frame = next(frames, None)
        finally:
            timer.cancel()
        if frame is None:
            raise InputError(f"No frames from {source.name}: {source.fault}.")
        yield frame

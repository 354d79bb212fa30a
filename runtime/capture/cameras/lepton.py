"""What a Lepton says about itself in each frame's telemetry."""

from dataclasses import replace

from ...arrays import Array
from ...frame import Frame, LinearScale

_REVISION, _STATUS = 0, 3  # words of row A
_TLINEAR_ON, _FINE_SCALE = 160 + 48, 160 + 49  # words of row C
_SHUTTER_RUNNING = 2


def with_lepton_status(frame: Frame, words: Array) -> Frame:
    if len(words) <= _FINE_SCALE or not words[_REVISION] or max(words[_TLINEAR_ON], words[_FINE_SCALE]) > 1:
        return frame  # not telemetry as the datasheet has it, so it vouches for nothing
    frame = replace(frame, ffc=(int(words[_STATUS]) >> 4) & 3 == _SHUTTER_RUNNING)
    if not words[_TLINEAR_ON]:
        return replace(frame, picture_only="the Lepton reports that TLinear is off. Turn it on, in a radiometric model")
    return replace(frame, radiometry=LinearScale(0.01 if words[_FINE_SCALE] else 0.1))

"""The value that comes out of the chain."""

from collections.abc import Sequence
from dataclasses import dataclass

from .alerts import Alert
from .arrays import Array, Floats, Labels
from .frame import Frame
from .navigation import View
from .targets import Observation, Target
from .tracking.horizon import Horizon


@dataclass(frozen=True)
class Result:
    frame: Frame
    camera: str  # empty for a lone camera
    image: Floats  # (H, W) in 0..1, as the network saw it
    mask: Labels  # (H, W)
    targets: list[Target]
    findings: list[Observation]  # places too hot or too cold in this frame, confirmed or not
    alerts: list[Alert]  # changes only
    view: View  # own position, and each target's bearing and range where they are known
    stage_ms: dict[str, float]
    fault: str | None = None  # the engine failed on this live frame, so no targets does not mean an empty sea
    horizon: Horizon | None = None
    scene: Array | None = None  # the detector's coarse map of water, sky and land, if it gives one
    ignored: Sequence[Array] = ()  # the corners (n, 2) of each ignore zone
    withheld: int = 0  # contacts in sight that wait for their turn

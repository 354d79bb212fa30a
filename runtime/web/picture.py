"""One frame with all that is drawn on it or beside it. It travels whole, so that its parts are of one age."""

from collections.abc import Container, Sequence

from msgspec import Struct

from ..alerts.settings import IgnoreZone
from ..output.hull_plot import plot_hull
from ..output.outlines import Polygon, outline
from ..output.overlay import encode_jpeg, grey_picture
from ..output.records import FrameRecord, frame_record
from ..result import Result
from ..targets import Box

_USUAL_PLOTS, _MOST_PLOTS = 2, 8


class Place(Struct):
    """Too hot or too cold."""

    kind: str
    box: Box
    delta_k: float | None


class Outlook(Struct):
    """Where the camera looks: from north if `true`, and else from the bow."""

    true: bool
    direction_deg: float
    width_deg: float
    heading_deg: float | None


class Picture(Struct, kw_only=True):
    jpeg: bytes
    size_wh: tuple[int, int]
    record: FrameRecord
    outlines: dict[int, list[Polygon]]  # by track
    alerted: list[int]  # tracks with an alarm or a warning
    places: list[Place]
    ignored: list[list[tuple[int, int]]]
    plots: list[tuple[int, str]]  # track and SVG
    outlook: Outlook | None
    age_s: float = 0.0


def picture_of(result: Result, alerted: Container[int | None], zones: Sequence[IgnoreZone]) -> Picture:
    height, width = result.frame.counts.shape
    hulls = [target for target in result.targets if target.profile]
    hulls.sort(key=lambda target: (target.track not in alerted, target.hull != "anomalous", -target.box.area))
    wanted = sum(target.track in alerted or target.hull == "anomalous" for target in hulls)
    plots = ((target.track, plot_hull(target)) for target in hulls[: min(max(wanted, _USUAL_PLOTS), _MOST_PLOTS)])
    return Picture(
        jpeg=encode_jpeg(grey_picture(result)),
        size_wh=(width, height),
        record=frame_record(result),
        outlines={int(target.track): outline(target) for target in result.targets},
        alerted=[int(target.track) for target in result.targets if target.track in alerted],
        places=[
            Place(one.kind, Box(*map(int, one.box)), None if one.delta_k is None else float(one.delta_k))
            for one in result.findings
            if one.box
        ],
        ignored=[zone.corners for zone in zones if zone.camera in (None, result.camera)],
        plots=[(int(track), plot) for track, plot in plots if plot],
        outlook=_outlook(result),
    )


def _outlook(result: Result) -> Outlook | None:
    pose = result.view.pose
    if pose is None or pose.mounting.yaw_deg is None:
        return None
    mounting, yaw_deg = pose.mounting, float(pose.carrier.yaw)
    heading_deg = yaw_deg if mounting.platform == "vehicle" else None
    return Outlook(pose.heading_known, yaw_deg + pose.mounting.yaw_deg, mounting.horizontal_fov_deg, heading_deg)

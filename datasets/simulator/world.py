"""What a scene is made of. Metres and kelvin; x is right, y is away, z is up, and the sea lies at z = 0."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...runtime.arrays import Array, Floats
from .chance import Chance

CLASSES = ("background", "ship", "aircraft", "person", "object")
CRAFT_CLASSES = CLASSES[:3]
BACKGROUND, SHIP, AIRCRAFT, PERSON, OBJECT = range(5)
PLAIN, HULL, WINDOWS, RIBS, MOTTLED = range(5)
Span = tuple[float, float]
Point = tuple[float, float, float]


class Surface(NamedTuple):
    offset_k: float = 0.0  # above its body's temperature
    emissivity: float = 0.93
    pattern: int = PLAIN  # HULL follows the body's hull profile
    pattern_k: float = 0.0
    pattern_m: float = 1.0


@dataclass
class Body:
    """A rigid thing made of six-sided solids, in its own axes: x forward, y to port, z up."""

    label: int = BACKGROUND
    kind: str = ""
    length_m: float = 1.0
    temperature_k: float = 290.0
    weathering_k: float = 0.3  # unevenness over every surface
    grain_k: float = 0.0  # a texture that differs from solid to solid
    lapse_k: float = 0.0  # how much warmer it is a tenth of its length above its origin
    hull_k: Floats | None = None  # stern to bow
    wake_k: float = 0.0
    position: Point = (0.0, 0.0, 0.0)
    yaw: float = 0.0
    pitch: float = 0.0
    roll: float = 0.0
    solids: list[list[Point]] = field(default_factory=list)
    surfaces: list[Surface] = field(default_factory=list)

    def loft(self, start: list[Point], end: list[Point], surface: Surface) -> None:
        """The solid between two quadrilaterals."""
        self.solids.append(start + end)
        self.surfaces.append(surface)

    def block(self, x: Span, y: Span, z: Span, surface: Surface, taper: float = 0.0, rake: float = 0.0) -> None:
        """A box whose top shrinks by the share `taper` and leans aft by `rake` metres."""
        dx, dy = taper * (x[1] - x[0]) / 2, taper * (y[1] - y[0]) / 2
        top = _rectangle((x[0] + dx - rake, x[1] - dx - rake), (y[0] + dy, y[1] - dy), z[1])
        self.loft(_rectangle(x, y, z[0]), top, surface)

    def beam(self, start: Point, end: Point, width: float, surface: Surface) -> None:
        along = max(range(3), key=lambda axis: abs(end[axis] - start[axis]))
        half = width / 2
        square = [(-half, -half), (half, -half), (half, half), (-half, half)]
        corners = [(*pair[:along], 0.0, *pair[along:]) for pair in square]
        first, last = ([(x + a, y + b, z + c) for a, b, c in corners] for x, y, z in (start, end))
        self.loft(first, last, surface)

    def enlarge(self, factor: float) -> None:
        self.length_m *= factor
        self.solids = [[(x * factor, y * factor, z * factor) for x, y, z in solid] for solid in self.solids]
        self.surfaces = [surface._replace(pattern_m=surface.pattern_m * factor) for surface in self.surfaces]

    def rotation(self) -> Array:
        """From its own axes to the world's."""
        return np.asarray(_turn(2, self.yaw) @ _turn(1, self.pitch) @ _turn(0, self.roll))


@dataclass(frozen=True)
class Camera:
    """A pinhole above the origin, facing along y."""

    size_wh: tuple[int, int]
    focal_px: float
    height_m: float
    depression: float  # radians below the horizon
    roll: float = 0.0

    def rotation(self) -> Array:
        """From the camera's axes (right, down, forward) to the world's."""
        return _turn(0, -math.pi / 2 - self.depression) @ _turn(2, self.roll)

    def rays(self) -> Array:
        """The matrix that takes a pixel (x, y, 1) to its line of sight in the world."""
        width, height = self.size_wh
        focal = self.focal_px
        return np.asarray(self.rotation() @ [[1, 0, -width / 2], [0, 1, -height / 2], [0, 0, focal]] / focal)

    def sight(self, x: float, y: float) -> Array:
        ray: Array = self.rays() @ (x, y, 1)
        return ray / math.hypot(*ray)


class Weather(NamedTuple):
    air_k: float
    water_k: float
    zenith_drop_k: float  # how much colder a clear sky is overhead
    sky_band: float  # the elevation over which it cools, in radians
    visibility_m: float  # contrast falls to 1/e over this range
    cloud_level: float  # noise above this is cloud
    cloud_softness: float
    cloud_k: float
    cloud_px: float
    cloud_stretch: float
    wave_m: float
    wave_slope: float
    wave_skew: float
    mirror: float  # how strongly the sea reflects what stands on it
    foam_level: float
    foam_k: float
    glint_level: float
    sun_k: float
    sun_azimuth: float
    phase: float  # picks the place in the noise fields
    slick_k: float = 0.0  # patches of current and calm

    @classmethod
    def random(cls, chance: Chance) -> "Weather":
        water_k = chance.between(275, 302)
        air_k = water_k + chance.between(-5, 6)
        return cls(
            air_k=air_k,
            water_k=water_k,
            zenith_drop_k=chance.scale(3, 45),
            sky_band=chance.scale(0.04, 0.7),
            visibility_m=chance.scale(5e3, 5e4),
            cloud_level=chance.between(-1, 1.3) if chance(0.6) else 9.0,
            cloud_softness=chance.scale(0.35, 3),
            cloud_k=air_k + chance.between(-6, 2),
            cloud_px=chance.scale(1.2, 7),
            cloud_stretch=chance.scale(1, 6),
            wave_m=chance.scale(1, 25),
            wave_slope=chance.scale(0.008, 0.13),
            wave_skew=chance.around(0.6),
            mirror=chance.between(0, 0.9) ** 1.5,
            foam_level=chance.between(0.8, 2.6) if chance(0.25) else 9.0,
            foam_k=chance.between(0.4, 3),
            glint_level=chance.between(1.8, 3) if chance(0.12) else 9.0,
            sun_k=chance.scale(1, 10) if chance(0.45) else 0.0,
            sun_azimuth=chance.around(math.pi),
            phase=chance.between(0, 4096),
        )


def _rectangle(x: Span, y: Span, z: float) -> list[Point]:
    return [(x[0], y[0], z), (x[1], y[0], z), (x[1], y[1], z), (x[0], y[1], z)]


def _turn(axis: int, angle: float) -> Array:
    matrix = np.eye(3)
    a, b = (axis + 1) % 3, (axis + 2) % 3
    matrix[a, a] = matrix[b, b] = math.cos(angle)
    matrix[b, a] = math.sin(angle)
    matrix[a, b] = -matrix[b, a]
    return matrix

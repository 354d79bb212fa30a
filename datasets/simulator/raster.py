"""Drawing solids: which face each sample sees, and how warm it looks."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from ...runtime.arrays import Array, Floats
from .chance import FRACTAL, GRAIN, SMOOTH, noise
from .sea_and_sky import sky_k
from .world import HULL, MOTTLED, RIBS, WINDOWS, Body, Camera, Weather

_FACES = np.array([[0, 1, 2, 3], [4, 7, 6, 5], [0, 4, 5, 1], [1, 5, 6, 2], [2, 6, 7, 3], [3, 7, 4, 0]])
_TRIANGLES = np.concatenate([_FACES[:, [0, 1, 2]], _FACES[:, [0, 2, 3]]])
_PER_SOLID = len(_TRIANGLES)
_SECTIONS = 100


class Layer(NamedTuple):
    kelvin: Floats  # already multiplied by cover
    cover: Floats
    body: Array  # the number, from 1, of the body that fills at least half the pixel


class _Geometry(NamedTuple):
    corners: Array  # (solids, 8, 3) in the world
    surfaces: Array  # a Surface per solid
    owner: Array  # the body of each solid
    poses: Array  # (bodies, 4, 3): rotation, then position
    traits: Array  # temperature, weathering, length, grain and lapse per body
    hulls: Array


def draw(bodies: list[Body], camera: Camera, weather: Weather, tiles: Floats) -> tuple[Layer, Layer]:
    """The bodies as seen directly, with four samples a pixel, and as mirrored in a flat sea."""
    poses = np.array([[*body.rotation(), body.position] for body in bodies]).reshape(-1, 4, 3)
    owner = np.repeat(np.arange(len(bodies)), np.array([len(body.solids) for body in bodies], int))
    local = np.array([value for body in bodies for solid in body.solids for point in solid for value in point], float)
    geometry = _Geometry(
        local.reshape(-1, 8, 3) @ poses[owner, :3].transpose(0, 2, 1) + poses[owner, 3:],
        np.array([value for body in bodies for surface in body.surfaces for value in surface], float).reshape(-1, 5),
        owner,
        poses,
        np.array([(b.temperature_k, b.weathering_k, b.length_m, b.grain_k, b.lapse_k) for b in bodies], float).reshape(
            -1, 5
        ),
        np.array(
            [np.full(_SECTIONS, body.temperature_k) if body.hull_k is None else body.hull_k for body in bodies], float
        ).reshape(-1, _SECTIONS),
    )

    def view(up: int, samples: int) -> Layer:
        rays = np.diag([1, 1, up]) @ camera.rays() @ np.diag([1 / samples, 1 / samples, 1])
        eye = np.array([0, 0, up * camera.height_m], float)
        width, height = camera.size_wh
        projected = (geometry.corners - eye) @ np.linalg.inv(rays).T
        seen, nearness = _nearest_faces(projected, width * samples, height * samples)
        return Layer(*_shade(seen, nearness, samples, geometry, rays, eye, weather, tiles))

    return view(up=1, samples=2), view(up=-1, samples=1)


@njit(cache=True, fastmath=True, nogil=True, error_model="numpy")
def _nearest_faces(solids: Array, width: int, height: int) -> tuple[Array, Floats]:
    """Corners are homogeneous pixels, so that faces reaching behind the camera need no clipping."""
    seen = np.full((height, width), -1, np.int32)
    nearness = np.zeros((height, width), np.float32)
    edges = np.empty((3, 3))
    for solid in range(len(solids)):
        corners = solids[solid]
        farthest = corners[:, 2].max()
        if farthest <= 0:
            continue
        for triangle in range(_PER_SOLID):
            top, bottom = float(height), 0.0
            for k in range(3):
                p, q = corners[_TRIANGLES[triangle, k]], corners[_TRIANGLES[triangle, (k + 1) % 3]]
                edges[k] = p[1] * q[2] - p[2] * q[1], p[2] * q[0] - p[0] * q[2], p[0] * q[1] - p[1] * q[0]
                top, bottom = (min(top, p[1] / p[2]), max(bottom, p[1] / p[2])) if p[2] > 0 else (0.0, float(height))
            volume = edges[0, 0] * p[0] + edges[0, 1] * p[1] + edges[0, 2] * p[2]
            if abs(volume) < 1e-5 * farthest**3:  # no area on screen
                continue
            edges /= volume
            for row in range(int(min(max(top, 0.0), height)), int(min(bottom + 1, height))):
                left, right, slope, base = 0.0, width - 1.0, 0.0, 0.0
                for k in range(3):
                    a, b = edges[k, 0], edges[k, 0] * 0.5 + edges[k, 1] * (row + 0.5) + edges[k, 2]
                    slope, base = slope + a, base + b
                    if a > 0:
                        left = max(left, -b / a)
                    elif a < 0:
                        right = min(right, -b / a)
                    elif b < 0:
                        right = -1.0
                if left > right:
                    continue
                for column in range(math.ceil(left), int(right) + 1):
                    if slope * column + base > nearness[row, column]:
                        nearness[row, column] = slope * column + base
                        seen[row, column] = solid * _PER_SOLID + triangle
    return seen, nearness


@njit(cache=True, fastmath=True, nogil=True, error_model="numpy")
def _shade(
    seen: Array, nearness: Floats, samples: int, geometry: _Geometry, rays: Array, eye: Array, weather: Weather,
    tiles: Floats,
) -> tuple[Floats, Floats, Array]:  # fmt: skip
    height, width = seen.shape[0] // samples, seen.shape[1] // samples
    kelvin, cover = np.zeros((height, width), np.float32), np.zeros((height, width), np.float32)
    body = np.zeros((height, width), np.int16)
    corners, surfaces, owner, poses, traits, hulls = geometry
    lighting = np.full((len(corners) * _PER_SOLID, 2), -1.0)
    share = 1 / samples**2
    for row in range(height):
        for column in range(width):
            last, seen_k, index = -1, 0.0, 0
            for sample in range(samples**2):
                y, x = row * samples + (sample >> 1), column * samples + (sample & 1)
                face = seen[y, x]
                if face < 0:
                    continue
                if face != last:
                    last, solid = face, face // _PER_SOLID
                    index, depth = owner[solid], 1 / nearness[y, x]
                    dx = (rays[0, 0] * (x + 0.5) + rays[0, 1] * (y + 0.5) + rays[0, 2]) * depth
                    dy = (rays[1, 0] * (x + 0.5) + rays[1, 1] * (y + 0.5) + rays[1, 2]) * depth
                    dz = (rays[2, 0] * (x + 0.5) + rays[2, 1] * (y + 0.5) + rays[2, 2]) * depth
                    if lighting[face, 0] < 0:
                        lighting[face] = _lighting(corners[solid], face % _PER_SOLID, np.array([dx, dy, dz]), weather)
                    px, py, pz = dx - poses[index, 3, 0], dy - poses[index, 3, 1], dz + eye[2] - poses[index, 3, 2]
                    fore = px * poses[index, 0, 0] + py * poses[index, 1, 0] + pz * poses[index, 2, 0]
                    port = px * poses[index, 0, 1] + py * poses[index, 1, 1] + pz * poses[index, 2, 1]
                    up = px * poses[index, 0, 2] + py * poses[index, 1, 2] + pz * poses[index, 2, 2]
                    length_m, pattern, emissivity = traits[index, 2], surfaces[solid, 2], surfaces[solid, 1]
                    own_k = traits[index, 0]
                    if pattern == HULL:
                        own_k = hulls[index, min(max(int((fore / length_m + 0.5) * _SECTIONS), 0), _SECTIONS - 1)]
                    u, v, size = fore + 0.7 * port + 31 * index, up + 0.7 * port, surfaces[solid, 4]
                    own_k += surfaces[solid, 0] + lighting[face, 0]
                    own_k += surfaces[solid, 3] * _pattern(tiles, pattern, u / size, v / size, up / size)
                    own_k += traits[index, 1] * noise(tiles, FRACTAL, 90 * u / length_m, 160 * v / length_m)
                    if traits[index, 3]:
                        zoom = (0.3 + 0.1 * ((solid + int(weather.phase)) % 8)) / samples
                        own_k += traits[index, 3] * noise(tiles, GRAIN, zoom * x + 37 * solid, zoom * y + 91 * solid)
                        own_k += traits[index, 4] * min(10 * up / length_m, 1.5)
                    own_k += (1 - emissivity) * (lighting[face, 1] - own_k)
                    haze = math.exp(-math.sqrt(dx * dx + dy * dy + dz * dz) / weather.visibility_m)
                    seen_k = weather.air_k + (own_k - weather.air_k) * haze
                kelvin[row, column] += share * seen_k
                cover[row, column] += share
            if cover[row, column] >= 0.5:
                body[row, column] = index + 1
    return kelvin, cover, body


@njit(cache=True, fastmath=True, error_model="numpy")
def _lighting(corners: Array, triangle: int, sight: Array, weather: Weather) -> tuple[float, float]:
    """How much the sun has warmed a face, and the temperature of the sea or sky that it mirrors."""
    origin = corners[_TRIANGLES[triangle, 0]]
    normal = np.cross(corners[_TRIANGLES[triangle, 1]] - origin, corners[_TRIANGLES[triangle, 2]] - origin)
    normal /= math.sqrt((normal**2).sum())
    facing = (normal * sight).sum()
    rise = (sight[2] - 2 * facing * normal[2]) / math.sqrt((sight**2).sum())
    sunward = math.cos(weather.sun_azimuth) * normal[0] + math.sin(weather.sun_azimuth) * normal[1] + normal[2]
    sun_k = weather.sun_k * max(0.0, -0.7 * sunward * np.sign(facing))
    return sun_k, sky_k(weather, rise) if rise > 0 else weather.water_k


@njit(cache=True, fastmath=True, inline="always")
def _pattern(tiles: Floats, pattern: float, u: float, v: float, up: float) -> float:
    if pattern == WINDOWS:
        return 1.0 if u % 1.0 < 0.65 and 0.35 < (up * 0.7) % 1.0 < 0.8 else 0.0
    if pattern == RIBS:
        return 1.0 if u % 1.0 < 0.3 else 0.0
    if pattern == MOTTLED:
        return noise(tiles, FRACTAL, 2 * u, 2 * v) + 0.5 * noise(tiles, SMOOTH, 5 * u, 5 * v)
    return 0.0

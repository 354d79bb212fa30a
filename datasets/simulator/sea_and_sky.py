"""The background: a sky that cools with elevation, clouds, and waves that mirror them."""

import math

import numpy as np
from numba import njit

from ...runtime.arrays import Array, Floats
from .chance import FRACTAL, SMOOTH, noise
from .world import Weather

_OCTAVES = 4
_STEEPNESS = 0.2  # waves stand up, so distance flattens them less than it would a painted plane


@njit(cache=True, fastmath=True, inline="always", error_model="numpy")
def sky_k(weather: Weather, elevation: float) -> float:
    return weather.air_k - weather.zenith_drop_k * elevation / (elevation + weather.sky_band)


@njit(cache=True, fastmath=True, nogil=True, error_model="numpy")
def paint_background(
    rays: Array, height_m: float, focal_px: float, weather: Weather, time_s: float, wakes: Array,
    mirrored_k: Floats, mirrored_cover: Floats, tiles: Floats,
) -> Floats:  # fmt: skip
    """`wakes` has a row per vessel: x, y, cosine and sine of its heading, length, and the wake's contrast."""
    height, width = mirrored_k.shape
    kelvin = np.empty((height, width), np.float32)
    for row in range(height):
        for column in range(width):
            dx = rays[0, 0] * (column + 0.5) + rays[0, 1] * (row + 0.5) + rays[0, 2]
            dy = rays[1, 0] * (column + 0.5) + rays[1, 1] * (row + 0.5) + rays[1, 2]
            dz = rays[2, 0] * (column + 0.5) + rays[2, 1] * (row + 0.5) + rays[2, 2]
            unit = 1 / math.sqrt(dx * dx + dy * dy + dz * dz)
            rise = dz * unit
            if rise > -1e-5:
                kelvin[row, column] = _cloudy_sky_k(weather, dx * unit * focal_px, rise, focal_px, tiles)
                continue
            range_m = -height_m / rise
            x, y = dx * unit * range_m, dy * unit * range_m
            wave = _wave(weather, x, y, height_m, range_m / focal_px, time_s, tiles)

            tilt = weather.wave_slope * wave
            grazing = min(abs(tilt - rise + 1.5 * weather.wave_slope), 1.0)
            reflectance = 0.03 + 0.8 * (1 - grazing) ** 5
            sea_k = weather.water_k + reflectance * (sky_k(weather, abs(grazing + tilt)) - weather.water_k)
            sea_k += 1.5 * tilt + weather.foam_k * min(max(2.5 * (wave - weather.foam_level), 0.0), 1.0)
            if weather.slick_k:
                bearing, nearness = dx * unit * focal_px, math.log(-rise + 3 / focal_px)
                sea_k += weather.slick_k * noise(tiles, FRACTAL, 0.1 * bearing + weather.phase, 40 * nearness)
            sea_k += 25 * max(wave - weather.glint_level, 0.0)

            ripple = min(0.04 + 6 * weather.wave_slope, 0.5) * min(-rise * focal_px, 25.0)
            mirror_x = min(max(int(column + 0.4 * ripple * wave), 0), width - 1)
            mirror_y = min(max(int(row + ripple * (wave - 0.6)), 0), height - 1)
            strength = weather.mirror * min(2 * reflectance + 0.1, 0.8)
            sea_k += strength * (mirrored_k[mirror_y, mirror_x] - mirrored_cover[mirror_y, mirror_x] * sea_k)

            for ship in range(len(wakes)):
                ahead, aside = (x - wakes[ship, 0]) / wakes[ship, 4], (y - wakes[ship, 1]) / wakes[ship, 4]
                behind = 0.5 - ahead * wakes[ship, 2] - aside * wakes[ship, 3]
                if 0 < behind < 7:
                    off_track = abs(aside * wakes[ship, 2] - ahead * wakes[ship, 3])
                    churn = max(0.0, 1 - (off_track / (0.1 + 0.04 * behind)) ** 2)
                    arms = max(0.0, 1 - abs(off_track - 0.33 * behind) / (0.03 + 0.03 * behind)) / (1 + behind)
                    sea_k += wakes[ship, 5] * (churn + arms) * (1 - behind / 7) ** 2 * (1 + 0.4 * wave)

            haze = weather.visibility_m / (weather.visibility_m + min(range_m, 4000 * math.sqrt(height_m)))
            kelvin[row, column] = weather.air_k + (sea_k - weather.air_k) * haze
    return kelvin


@njit(cache=True, fastmath=True, inline="always", error_model="numpy")
def _cloudy_sky_k(weather: Weather, across_px: float, rise: float, focal_px: float, tiles: Floats) -> float:
    clear_k = sky_k(weather, abs(rise))
    u = across_px / (weather.cloud_px * weather.cloud_stretch) + weather.phase
    v = rise * focal_px / weather.cloud_px + 3 * weather.phase
    density = noise(tiles, FRACTAL, u, v) + 0.12 * noise(tiles, FRACTAL, 3.7 * u, 3.7 * v) - weather.cloud_level
    opacity = min(max(density / weather.cloud_softness, 0.0), 1.0)
    return clear_k + opacity * (0.6 * max(weather.cloud_k - clear_k, -0.5) + 0.8 * density)


@njit(cache=True, fastmath=True, inline="always", error_model="numpy")
def _wave(weather: Weather, x: float, y: float, height_m: float, pixel_m: float, time_s: float, tiles: Floats) -> float:
    """The slope towards the camera, of about unit variance, from the wavelengths that a pixel resolves."""
    away = math.copysign(math.log1p(abs(y) * _STEEPNESS / height_m), y) * height_m / _STEEPNESS
    level = math.log2(pixel_m * 0.7) / 1.5
    finest = math.floor(level)
    cell_m, slope = 2.0 ** (1.5 * finest), 0.0
    squash = 1 + min(abs(y) / height_m, 3.0)
    for octave in range(_OCTAVES):
        cell_m *= 2.0**1.5
        weight = 1 - (level - finest) if octave == 0 else level - finest if octave == _OCTAVES - 1 else 1.0
        weight *= 0.2 + 0.5 * weather.wave_m / (weather.wave_m + 4 * cell_m)
        start = weather.phase + 41 * (finest + octave)
        u, v = x / cell_m + start, (away + weather.wave_skew * x / squash**2) * 2 / cell_m + start + 4 * time_s
        slope += weight * noise(tiles, SMOOTH, u, v)
    return slope

"""A hull's measured temperatures against their prediction, as SVG: for evidence and for the live view."""

import math

import numpy as np

from ..arrays import Floats
from ..frame import ZERO_CELSIUS_K
from ..targets import Target

_WIDTH, _HEIGHT = 420, 170
_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 410, 26, 148
_MIN_SPAN_K = 6  # so that noise on a normal hull looks like noise
_TEXT, _GRID, _MEASURED, _PREDICTED = "#9aa5ad", "#273038", "#e8c170", "#6fa8c9"


def plot_hull(target: Target) -> str | None:
    """None when the target has no profile."""
    if target.profile is None:
        return None
    measured_c = target.profile.measured_k - ZERO_CELSIUS_K
    predicted_c = target.profile.predicted_k - ZERO_CELSIUS_K
    both = np.concatenate([measured_c, predicted_c])
    if not np.isfinite(both).any():
        return None
    coldest, warmest = float(np.nanmin(both)), float(np.nanmax(both))
    low_c = math.floor(min(coldest, (coldest + warmest - _MIN_SPAN_K) / 2))
    step_k = math.ceil(max(warmest - low_c, _MIN_SPAN_K) / 3)

    def x(along: float) -> float:
        return _LEFT + along * (_RIGHT - _LEFT)

    def y(temp_c: float) -> float:
        return _BOTTOM - (temp_c - low_c) / (3 * step_k) * (_BOTTOM - _TOP)

    def path(temps_c: Floats) -> str:
        """The pen is lifted over sections that were not measured."""
        known = np.isfinite(temps_c)
        return "".join(
            f"{'L' if i and known[i - 1] else 'M'}{x((i + 0.5) / known.size):.1f} {y(temps_c[i]):.1f}"
            for i in np.flatnonzero(known)
        )

    parts = [f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="#0d1114"/>']
    for tick_c in range(low_c, low_c + 4 * step_k, step_k):
        parts.append(f'<path d="M{_LEFT} {y(tick_c):.1f}H{_RIGHT}" stroke="{_GRID}"/>')
        parts.append(f'<text x="{_LEFT - 5}" y="{y(tick_c) + 4:.1f}" text-anchor="end">{tick_c} °C</text>')
    for zone in target.zones:
        start, end = sorted(x(along) for along in zone.extent)
        colour = "#ff5a4d" if zone.delta_k > 0 else "#4d9bff"
        # The edge and the figure show a zone where colour does not: at night, and on paper.
        parts += [
            f'<path d="M{start:.1f} {_TOP}H{end:.1f}V{_BOTTOM}H{start:.1f}z" fill="{colour}" fill-opacity=".2" '
            f'stroke="{colour}"/>',
            f'<text x="{(start + end) / 2:.1f}" y="{(_TOP + _BOTTOM) / 2}" text-anchor="middle" fill="#fff">'
            f"{zone.delta_k:+.0f} K</text>",
        ]
    parts += [
        f'<path d="{path(predicted_c)}" fill="none" stroke="{_PREDICTED}" stroke-width="1.5" stroke-dasharray="4 3"/>',
        f'<path d="{path(measured_c)}" fill="none" stroke="{_MEASURED}" stroke-width="2"/>',
        f'<text x="{_LEFT}" y="15">Hull of track {target.track}</text>',
        f'<text x="{_RIGHT - 80}" y="15" text-anchor="end" fill="{_MEASURED}">— measured</text>',
        f'<text x="{_RIGHT}" y="15" text-anchor="end" fill="{_PREDICTED}">- - predicted</text>',
        f'<text x="{_LEFT}" y="163">0 %</text>',
        f'<text x="{x(0.5)}" y="163" text-anchor="middle">along the hull</text>',
        f'<text x="{_RIGHT}" y="163" text-anchor="end">100 %</text>',
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" '
        f'font-family="sans-serif" font-size="11" fill="{_TEXT}">{"".join(parts)}</svg>'
    )

"""Which track is which AIS vessel: the arithmetic. Arrays are (samples, tracks, vessels), or the last of those."""

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

Doubles = npt.NDArray[np.float64]

_LENS_ERROR_DEG = 0.3  # what is left of a bearing's error once the compass's is taken out
_FIRST_NOISE_DEG = 0.7  # assumed of one bearing, until a track has shown its own
_DRIFT_DEG_S = 0.02  # of the compass
_SPEED_ERROR_M_S = 0.5
_USUAL_SPEED_M_S = 6.0
_RANGE_SPAN = 3.0  # of the logarithm of the range, over which ships are seen
_OUTLIERS = 0.02  # the share of ranges and rates that are simply wrong
_SEEN_WITHIN_M = 8000.0  # the range at which a vessel in the picture is as likely missed as tracked
_SILENT_SHARE = 0.3  # of the tracks
_ROUNDS = 12


@dataclass(frozen=True)
class Seen:
    """NaN where a track was not measured."""

    times_s: Doubles  # (samples,), up to 0 for now
    bearing_deg: Doubles  # (samples, tracks)
    range_m: Doubles
    range_error: Doubles  # (tracks,), one standard deviation as a share of the range
    width_deg: Doubles


@dataclass(frozen=True)
class Reported:
    bearing_deg: Doubles  # (samples, vessels)
    range_m: Doubles
    error_m: Doubles  # (vessels,)
    length_m: Doubles  # NaN if not known


def wrapped(degrees: Doubles) -> Doubles:
    return (degrees + 180) % 360 - 180


def pair_odds(seen: Seen, reported: Reported, offsets_deg: Doubles, fov_deg: float) -> Doubles:
    """(offsets, tracks, vessels): how much likelier a pair is than a silent ship and an unseen vessel."""
    measured = ~np.isnan(seen.bearing_deg)
    count = measured.sum(0)
    times_s = np.where(measured, seen.times_s[:, None] - seen.times_s @ measured / count, 0.0)
    spread_s2 = (times_s**2).sum(0) + 1e-9

    def line(values: Doubles) -> tuple[Doubles, Doubles]:
        """The mean and the slope over each track's samples."""
        values = np.where(measured[..., None], values, 0.0)
        return values.sum(0) / count[:, None], (values * times_s[..., None]).sum(0) / spread_s2[:, None]

    # The noise of a track's bearings is their scatter about a steady turn.
    turned = wrapped(seen.bearing_deg - seen.bearing_deg[-1])[..., None]
    mean, rate = line(turned)
    scatter = np.nansum((turned - mean - rate * times_s[..., None]) ** 2, axis=0)
    noise2 = (scatter + 2 * _FIRST_NOISE_DEG**2) / np.maximum(count, 2)[:, None]

    miss_deg, miss_rate = line(wrapped(seen.bearing_deg[..., None] - reported.bearing_deg[:, None]))
    range_m = reported.range_m[-1]
    deg_per_m = np.degrees(1 / range_m)
    rate_noise2 = noise2 / spread_s2[:, None] + _DRIFT_DEG_S**2
    usual_rate = np.sqrt(rate_noise2 + (_USUAL_SPEED_M_S * deg_per_m) ** 2)
    any_rate = 1 / (np.pi * usual_rate * (1 + (rate / usual_rate) ** 2))
    by_motion = _normal(miss_rate, rate_noise2 + (_SPEED_ERROR_M_S * deg_per_m) ** 2) / any_rate

    ratios = np.log(seen.range_m[..., None] / reported.range_m[:, None])
    ranged = (~np.isnan(seen.range_m)).sum(0)[:, None]
    range_variance = seen.range_error[:, None] ** 2 + (reported.error_m / range_m) ** 2
    by_range = _normal(np.nansum(ratios, 0) / np.maximum(ranged, 1), range_variance) * _RANGE_SPAN

    odds = (_SEEN_WITHIN_M / range_m) ** 2
    odds = np.minimum(odds, 9) * (by_motion + _OUTLIERS) * np.where(ranged > 0, by_range + _OUTLIERS**2, 1.0)
    odds = np.where(seen.width_deg[:, None] > 2 * reported.length_m * deg_per_m + 0.5, _OUTLIERS * odds, odds)
    silent_per_deg = max(1.0, _SILENT_SHARE * len(count)) / fov_deg
    variance = _LENS_ERROR_DEG**2 + noise2 / count[:, None] + (reported.error_m * deg_per_m) ** 2
    return np.asarray(odds / silent_per_deg * _normal(miss_deg - offsets_deg[:, None, None], variance))


def marginals(odds: Doubles) -> Doubles:
    """Each pair's probability, given that a vessel is one track at most, by loopy belief propagation.

    See Williams and Lau, "Approximate evaluation of marginal association probabilities with belief propagation".
    """
    claims = odds
    for _ in range(_ROUNDS):
        bids = odds / (1 + np.maximum(claims.sum(-1, keepdims=True) - claims, 0))
        claims = odds / (1 + np.maximum(bids.sum(-2, keepdims=True) - bids, 0))
    return np.asarray(claims / (1 + claims.sum(-1, keepdims=True)))


def _normal(miss: Doubles, variance: Doubles) -> Doubles:
    return np.asarray(np.exp(-0.5 * np.minimum(miss**2 / variance, 100)) / np.sqrt(2 * np.pi * variance))

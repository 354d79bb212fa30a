"""Showing how well a hull model fits: a table beside the bundled model, and plots."""

from functools import partial
from io import BytesIO

import numpy as np

from ..datasets.hull_scoring import ZONE_K, ZONE_SECTIONS, hot_and_cold, score_normal, score_zones
from ..datasets.simulator.readings import with_zone
from ..runtime.anomaly.features import FEATURES
from ..runtime.anomaly.model import HullModel
from ..runtime.anomaly.settings import AnomalySettings
from ..runtime.anomaly.zones import judge_profiles
from .hull_fit import HullFit

_MIN_ZONE_K = AnomalySettings().min_zone_k
_MAX_PROFILES = 3000


def report(fit: HullFit) -> str:
    info = fit.model.info
    lines = [
        f"Features left out: {', '.join(name for name in FEATURES if name not in info.features) or 'none'}",
        f"Parameters: {', '.join(f'{name} {value:g}' for name, value in fit.parameters.items())}",
        f"Threshold: log odds of {info.threshold:.2f}, for {100 * info.false_alarm_rate:g} % false alarms per profile",
        f"{'':24}profiles     R²  R² within  MAE K  RMSE K  false alarms  ±{ZONE_K:g} K over {ZONE_SECTIONS} % found",
    ]
    for name, model, readings in (
        ("new model, fitted on", fit.model, fit.trained[:_MAX_PROFILES]),
        ("new model, held out", fit.model, fit.held_out[:_MAX_PROFILES]),
        ("bundled model, held out", HullModel.load(), fit.held_out[:_MAX_PROFILES]),
    ):
        judge = partial(judge_profiles, model, min_zone_k=_MIN_ZONE_K)
        normal, zones = score_normal(judge, readings), score_zones(judge, readings, hot_and_cold(len(readings)))
        lines.append(
            f"{name:24}{len(readings):8}{normal.r2:7.3f}{normal.r2_within:11.3f}{normal.mae_k:7.2f}"
            f"{normal.rmse_k:8.2f}{normal.false_alarms:14.2%}{zones.flagged:21.1%}"
        )
    return "\n".join(lines)


def plot(fit: HullFit) -> bytes:
    """A PNG of held-out hulls, measured against predicted: two as they are, and two with a zone added."""
    from matplotlib.figure import Figure

    picked = [fit.held_out[index] for index in np.linspace(0, len(fit.held_out) - 1, 4).astype(int)]
    readings = [*picked[:2], with_zone(picked[2], 49, 57, 10), with_zone(picked[3], 30, 70, -8)]
    titles = ("Normal", "Normal", "Hot zone added at 49 to 57 %", "Cold zone added at 30 to 70 %")
    figure = Figure((13, 6.5), layout="constrained")
    axes = figure.subplot_mosaic("abf;cdf")
    verdicts = judge_profiles(fit.model, readings, _MIN_ZONE_K)
    for key, title, reading, verdict in zip("abcd", titles, readings, verdicts, strict=True):
        along = np.arange(len(reading.profile_k)) + 0.5
        axes[key].plot(along, reading.profile_k, "k", label="measured")
        axes[key].plot(along, verdict.predicted_k, "C2--", label="predicted")
        for zone in verdict.zones:
            colour = "C3" if zone.delta_k > 0 else "C0"
            axes[key].axvspan(zone.start, zone.end, color=colour, alpha=0.2, label=f"found: {zone.delta_k:+.1f} K")
        axes[key].set(title=title, xlabel="Along the hull (%)", ylabel="Temperature (K)")
        axes[key].legend()
    names = sorted(FEATURES, key=fit.gain_shares.__getitem__)
    colours = ["C0" if name in fit.model.info.features else "C7" for name in names]
    axes["f"].barh(names, [100 * fit.gain_shares[name] for name in names], color=colours)
    axes["f"].set(title="Features (grey: left out)", xlabel="Share of the gain (%)")
    png = BytesIO()
    figure.savefig(png, format="png")
    return png.getvalue()

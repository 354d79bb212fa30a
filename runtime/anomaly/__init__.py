"""Judging temperatures."""

from .judge import TemperatureJudge

__all__ = ["TemperatureJudge"]

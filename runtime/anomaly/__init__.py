"""Judging temperatures."""

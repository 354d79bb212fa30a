"""Lowering a model's precision without losing its targets."""
